<?php
// Installs WordPress in an empty database, with a post for each product.
(new mysqli('localhost', 'root', '', '', 0, getenv('SHOP_SOCKET')))->query('CREATE DATABASE shop');

// Takes the place of WordPress's own function, which sends mail.
function wp_new_blog_notification() {}
// And of the one that writes a sample post, which links to other sites.
function wp_install_defaults() {}

define('WP_INSTALLING', true);
require __DIR__ . '/site/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Corner Store', 'keeper', 'keeper@shop.test', true, '', wp_generate_password());
$wp_rewrite->set_permalink_structure('/%postname%/');
update_option('rewrite_rules', '');
update_option('posts_per_page', shop_read('/site/all')['size']);
foreach (['About', 'Delivery', 'Contact'] as $title) {
    wp_insert_post([
        'import_id' => 1000000 + crc32($title) % 1000, 'post_type' => 'page', 'post_status' => 'publish',
        'post_title' => $title, 'post_content' => "$title: ask at the counter.",
    ]);
}

$terms = [];
foreach (shop_read('/site/all')['categories'] as $name) {
    $terms[$name] = wp_insert_term($name, 'category')['term_taxonomy_id'];
}
// wp_insert_post would take most of a minute for 3,000 products.
$wpdb->query('START TRANSACTION');
foreach (shop_read('/cards/all') as $card) {
    $date = gmdate('Y-m-d H:i:s', 1700000000 - $card['id']);
    $wpdb->insert($wpdb->posts, [
        'ID' => $card['id'], 'post_name' => $card['slug'], 'post_title' => $card['name'],
        'post_content' => $card['description'], 'post_author' => 1,
        'post_date' => $date, 'post_date_gmt' => $date, 'post_modified' => $date, 'post_modified_gmt' => $date,
        'comment_status' => 'closed', 'ping_status' => 'closed',
    ]);
    $wpdb->insert($wpdb->term_relationships, ['object_id' => $card['id'], 'term_taxonomy_id' => $terms[$card['category']]]);
}
$wpdb->query('COMMIT');
wp_update_term_count_now(array_values($terms), 'category');
