<?php
/* Plugin Name: Shop */

function shop_read($path) {
    return json_decode(@file_get_contents(getenv('BACK_OFFICE') . $path) ?: 'null', true);
}

// The script for emoji fetches pictures from another site.
remove_action('wp_head', 'print_emoji_detection_script', 7);

if (wp_doing_ajax()) {
    $names = shop_read('/site/all')['names'];
    add_action("wp_ajax_nopriv_{$names['endpoint']}", function () use ($names) {
        check_ajax_referer('shop', 'nonce');
        $product = shop_read('/values/' . absint($_POST[$names['parameter']] ?? 0));
        if (!$product) wp_send_json_error();
        wp_send_json_success([$names['field'] => (string) $product['price'], 'stock_quantity' => $product['stock']]);
    });
    add_action('wp_ajax_nopriv_shop_load_notice', function () {
        check_ajax_referer('shop', 'nonce');
        $product = shop_read('/values/' . absint($_POST['product_id'] ?? 0));
        if (!$product) wp_send_json_error();
        $text = $product[($_POST['kind'] ?? '') === 'recall' ? 'extra' : 'warranty'];
        wp_send_json_success(['html' => '<p>' . esc_html($text) . '</p>']);
    });
}

add_action('rest_api_init', fn() => register_rest_route('shop/v1', '/reviews', [
    'permission_callback' => '__return_true',
    'args' => [
        'product' => ['type' => 'integer', 'required' => true],
        'page' => ['type' => 'integer', 'default' => 1, 'minimum' => 1],
    ],
    'callback' => function ($request) {
        $product = shop_read("/values/{$request['product']}");
        if (!$product) return new WP_Error('no_product', 'No such product.', ['status' => 404]);
        $pages = array_chunk($product['reviews'], 4);
        $headers = ['X-WP-Total' => count($product['reviews']), 'X-WP-TotalPages' => count($pages)];
        return new WP_REST_Response($pages[$request['page'] - 1] ?? [], 200, $headers);
    },
]));
