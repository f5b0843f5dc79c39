<?php
add_theme_support('title-tag');
add_theme_support('automatic-feed-links');

add_action('wp_enqueue_scripts', function () {
    wp_enqueue_style('shop', get_stylesheet_uri());
    // As on most such sites, every page gets the same scripts.
    wp_enqueue_script('shop', get_theme_file_uri('shop.js'), ['jquery'], '1.0', true);
    wp_localize_script('shop', 'shopParams', shop_read('/site/all')['names'] + [
        'ajaxUrl' => admin_url('admin-ajax.php'),
        'restUrl' => rest_url('shop/v1/'),
        'nonce' => wp_create_nonce('shop'),
    ]);
});

function shop_cart_link() {
    printf('<a class="button add_to_cart_button" rel="nofollow" href="?add-to-cart=%d">Add to cart</a>', get_the_ID());
}
