// 156 products, added through EverShop's own services. Eight are groups of three colours, of which the first is listed.
// Those under Gifts have ordinary names that look like actions in a URL.
const E = "./node_modules/@evershop/evershop/dist/",
  use = (p) => import(E + p + ".js");
const { pool } = await use("lib/postgres/connection"),
  { seedAttributeGroup, seedAttributes } = await use("bin/seed/seedAttributes");
const { createVariantGroups, resolveAttributeOptions } = await use("bin/seed/variantGroupHelpers"),
  sharp = (await import("sharp")).default;
const createCategory = (await use("modules/catalog/services/category/createCategory")).default,
  createProduct = (await use("modules/catalog/services/product/createProduct")).default;
const group = await seedAttributeGroup();
await seedAttributes(group);
const box = await (await use("bin/seed/seedPackages")).seedSamplePackage(),
  colour = (await pool.query("select attribute_id a from attribute where attribute_code = 'color'")).rows[0]
    .a;
await pool.query("delete from product");
await pool.query("delete from category");
const TREE = {
  Home: { Kitchen: ["Kettle", "Frying Pan"], Lighting: ["Desk Lamp", "Lantern"] },
  Clothing: { Tops: ["T-Shirt", "Jumper"], Outerwear: ["Parka", "Gilet"] },
  Outdoors: { Camping: ["Tent", "Stove"], Cycling: ["Helmet", "Pannier"] },
};
const BRAND = ["Alder", "Brixham", "Côte", "Dunmore", "Eddie's"],
  KIND = ["Classic", "Pro 2", "Compact", "Heritage", "Urban", "Light", "Max"];
const slug = (s) =>
  s
    .normalize("NFD")
    .toLowerCase()
    .replace(/[^a-z0-9 -]/g, "")
    .replace(/ /g, "-");
const rich = (text) => [
  {
    id: "r",
    size: 1,
    className: "md:grid-cols-1",
    columns: [
      {
        id: "c",
        size: 1,
        data: { time: 1, version: "2.31.0", blocks: [{ id: "b", type: "paragraph", data: { text } }] },
      },
    ],
  },
];
const category = (name, parent) =>
  createCategory(
    {
      name,
      url_key: slug(name),
      status: 1,
      include_in_nav: 1,
      show_products: 1,
      description: rich(`Our ${name}`),
      ...(parent && { parent_id: parent.insertId }),
    },
    {},
  );
const item = (c, name, children = []) => ({ id: c.uuid, name, type: "category", uuid: c.uuid, children }),
  menus = [];
let n = 0;
for (const [top, subs] of Object.entries(TREE)) {
  const a = await category(top);
  menus.push(item(a, top));
  for (const [sub, leaves] of Object.entries(subs)) {
    const b = await category(sub, a);
    menus.at(-1).children.push(item(b, sub));
    for (const leaf of leaves) {
      const c = await category(leaf + "s", b);
      for (let k = 0; k < (["Kettle", "Tent"].includes(leaf) ? 35 : 8); k++) {
        const name = `${BRAND[k % 5]} ${KIND[Math.floor(k / 5)]} ${leaf}`,
          price = 4 + ((++n * 7919) % (n % 10 ? 150 : 1900)) + [0.99, 0.5, 0][n % 3],
          many = top === "Clothing" && k % 4 === 0;
        await sharp({
          create: { width: 60, height: 60, channels: 3, background: { r: n, g: 255 - n, b: 90 } },
        })
          .jpeg()
          .toFile(`media/p${n}.jpg`);
        const variants =
          many && (await createVariantGroups([{ variant_group: "g" }], group, colour)).get("g");
        for (const [j, value] of (many
          ? ["Black", "Red", "Blue"]
          : [["White", "Green", "Navy"][k % 3]]
        ).entries())
          await createProduct(
            {
              type: "simple",
              name,
              sku: `EV-${1000 + n}` + (many ? `-${value.toUpperCase()}` : ""),
              url_key: slug(name + (j ? ` ${value}` : "")),
              price: price + 2 * j,
              weight: 1,
              status: true,
              visibility: !j,
              qty: n % 9 || many ? 1 + (n % 30) : 0,
              manage_stock: true,
              stock_availability: true,
              group_id: group,
              category_id: c.insertId,
              package_id: box.package_id,
              images: [`/assets/p${n}.jpg`],
              description: rich(
                `The ${name} is made in small batches and guaranteed for ${2 + (n % 4)} years. Free delivery on orders over $50.`,
              ),
              attributes: await resolveAttributeOptions([{ attribute_code: "color", value }]),
              ...(many && { variant_group_id: variants }),
            },
            {},
          );
      }
    }
  }
}
const odd = await category("Gifts");
menus.push(item(odd, "Gifts"));
for (const name of [
  "Canvas Shopping Bag",
  "Pixel 9",
  "Switch 2",
  "Temperature Data Logger",
  "Shopping Trolley",
  "Wicker Basket",
])
  await createProduct(
    {
      type: "simple",
      name,
      sku: `EV-${1000 + ++n}`,
      url_key: slug(name),
      price: n + 0.95,
      weight: 1,
      status: true,
      visibility: true,
      qty: 3,
      manage_stock: true,
      stock_availability: true,
      group_id: group,
      category_id: odd.insertId,
      package_id: box.package_id,
      images: ["/assets/p1.jpg"],
      description: rich(`The ${name} makes a good present for anyone.`),
    },
    {},
  );
await pool.query(
  `with w as (insert into widget_instance (name, type, settings, status) values ('Menu', 'basic_menu', $1, true) returning widget_instance_id i)
  insert into widget_placement (widget_instance_id, route, area) select i, 'all', 'headerMiddleLeft' from w`,
  [JSON.stringify({ menus, isMain: true })],
);
for (let i = 0; i < 300 && +(await pool.query("select count(*) n from event")).rows[0].n; i++)
  await new Promise((r) => setTimeout(r, 1000));
process.exit(0);
