// A choice of format with its link. Each view has one, for exactly what it shows.

import { crawlPath, urlOf } from "./api.js";
import { element } from "./dom.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", json: "JSON", parquet: "Parquet" };

// Gives the function that points the link at a selection, or with none turns it off.
export function download(place, first) {
  const options = Object.entries(FORMATS).map(([value, label]) => element("option", { value }, label));
  const format = element("select", { "aria-label": "Format of the download" }, options);
  const link = element("a", { class: "button", download: "", role: "link" }, "Download");
  let target = [];
  const point = (crawlId, query) => {
    target = [crawlId, query];
    link.ariaDisabled = query ? null : "true";
    if (query) link.href = urlOf(`${crawlPath(crawlId)}/export`, { ...query, format: format.value, bom: format.value === "csv" });
    else link.removeAttribute("href");
  };
  format.value = first;
  format.onchange = () => point(...target);
  place.append(format, link);
  return point;
}

export function offerFormats(missing) {
  for (const option of document.querySelectorAll(".download option")) {
    option.disabled = option.value in missing;
    option.title = missing[option.value] ?? "";
  }
}
