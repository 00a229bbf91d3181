// The pictures that came with a message or a result.

import { h } from "../common/dom.js";

const RASTER = /^image\/(png|jpeg|gif|webp)$/;

export function imagesIn(blocks) {
  return (blocks ?? [])
    .filter((block) => block.type === "image")
    .map(({ media_type: type, data }) =>
      data && RASTER.test(type)
        ? h("img.picture", { src: `data:${type};base64,${data}`, alt: "An image shown to the model" })
        : h("p.remark", "An image, which is left out here."),
    );
}
