<?php
define('DB_NAME', 'shop');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . getenv('SHOP_SOCKET'));
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', getenv('SHOP_ORIGIN'));
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'shop');
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';

// Left alone, WordPress asks its makers for updates and tries its own URLs.
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This shop makes no requests.'));

require_once ABSPATH . 'wp-settings.php';
