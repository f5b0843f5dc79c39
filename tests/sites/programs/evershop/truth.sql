SELECT json_agg(json_build_object(
    'path', request_path, 'name', name, 'price', price::float, 'currency', 'USD', 'sku', sku,
    'availability', CASE WHEN qty > 0 THEN 'InStock' ELSE 'OutOfStock' END,
    'variants', (
        SELECT coalesce(json_agg(json_build_object('sku', v.sku, 'price', v.price::float, 'path', r.request_path)), '[]')
        FROM product v LEFT JOIN url_rewrite r ON r.entity_uuid = v.uuid
        WHERE v.variant_group_id = p.variant_group_id
    )
))
FROM product p
JOIN product_description ON product_description_product_id = product_id
JOIN product_inventory ON product_inventory_product_id = product_id
LEFT JOIN url_rewrite ON entity_uuid = p.uuid
WHERE visibility
