<!doctype html>
<html <?php language_attributes(); ?>>
<head><meta charset="utf-8"><?php wp_head(); ?></head>
<body <?php body_class(); ?>>
<nav><ul>
  <li><a href="<?= esc_url(home_url('/')) ?>"><?php bloginfo('name'); ?></a></li>
  <?php wp_list_categories(['title_li' => '']); wp_list_pages(['title_li' => '']); ?>
</ul></nav>
<main>
<?php if (is_single()): the_post(); get_template_part('product'); ?>
<?php elseif (is_page()): the_post(); ?>
  <article <?php post_class(); ?>><h1><?php the_title(); ?></h1><?php the_content(); ?></article>
<?php else: ?>
  <h1><?= is_archive() ? get_the_archive_title() : 'New in' ?></h1>
  <ul class="products">
  <?php while (have_posts()): the_post(); ?>
    <li><a href="<?php the_permalink(); ?>"><?php the_title(); ?></a> <?php shop_cart_link(); ?></li>
  <?php endwhile; ?>
  </ul>
  <?php if (is_archive()) the_posts_pagination(); ?>
<?php endif; ?>
</main>
<footer><?php wp_loginout(); ?></footer>
<?php wp_footer(); ?>
</body>
</html>
