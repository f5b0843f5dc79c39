jQuery(function ($) {
  var id = $(".product").data("product-id");
  var page = 0;
  if (!id) return;

  function ajax(action, fields) {
    return $.post(shopParams.ajaxUrl, $.extend({ action: action, nonce: shopParams.nonce }, fields));
  }

  function loadReviews() {
    $(".load-more").hide();
    $.getJSON(shopParams.restUrl + "reviews", { product: id, page: ++page }, function (reviews, _, xhr) {
      reviews.forEach(function (review) {
        $("<li>").text(review.text + " " + review.author + " " + review.rating + "/5").appendTo("#tab-reviews ol");
      });
      $(".load-more").toggle(page < Number(xhr.getResponseHeader("X-WP-TotalPages")));
    });
  }

  ajax(shopParams.endpoint, { [shopParams.parameter]: id }).done(function (reply) {
    $(".price").text("$" + reply.data[shopParams.field]);
    $(".stock").text(reply.data.stock_quantity + " in stock");
  });
  $("[data-notice]").each(function (_, box) {
    ajax("shop_load_notice", { product_id: id, kind: $(box).data("notice") }).done(function (reply) {
      $(box).html(reply.data.html);
    });
  });
  $(".tabs a").on("click", function (event) {
    event.preventDefault();
    $(".panel").removeClass("active").filter(this.hash).addClass("active");
    if (this.hash === "#tab-reviews" && !page) loadReviews();
  });
  $(".load-more").on("click", function (event) {
    event.preventDefault();
    loadReviews();
  });
  $(".wishlist").on("click", function (event) {
    event.preventDefault();
    ajax("shop_add_to_wishlist", { product_id: id });
  });
});
