<?php $card = shop_read('/page/' . get_the_ID())['product']; ?>
<article <?php post_class('product'); ?> data-product-id="<?php the_ID(); ?>">
  <h1><?php the_title(); ?></h1>
  <p>SKU: <span class="sku"><?= esc_html($card['sku']) ?></span></p>
  <p class="price"></p>
  <p class="stock"></p>
  <?php if ($card['hasWarranty']): ?><aside data-notice="warranty"></aside><?php endif; ?>
  <?php if ($card['hasRecall']): ?><aside data-notice="recall"></aside><?php endif; ?>
  <?php shop_cart_link(); ?>
  <a href="#" class="wishlist">Save</a>
  <ul class="tabs">
    <li><a href="#tab-description">Description</a></li>
    <li><a href="#tab-reviews">Reviews</a></li>
  </ul>
  <div id="tab-description" class="panel active"><?php the_content(); ?></div>
  <div id="tab-reviews" class="panel"><ol></ol><a href="#" class="load-more">More reviews</a></div>
</article>
