import { counted, stage } from "./faces.js";
import { element, GONE, post, stem } from "./panel.js";

export function setUpPhoto(panel) {
  const take = panel.takeFiles(async (file, signal) => {
    panel.say("Looking for faces…");
    const { faces, picture, size, csv } = await post(`photo?${new URLSearchParams({ name: file.name })}`, file, signal);
    const image = element("img", { src: picture, alt: "The photo, with its faces numbered" });
    await image.decode();
    signal.throwIfAborted();
    stage(panel.find(".results"), image, size)(faces, image);
    const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    signal.addEventListener("abort", () => URL.revokeObjectURL(href));
    const download = element("a", { className: "button", href, download: `${stem(file.name)}.csv` }, "Download the scores (CSV)");
    panel.find(".results").append(element("div", { className: "controls" }, download));
    panel.say(counted(faces));
  });
  panel.find(".sample").onclick = async () => {
    const signal = panel.reset("sample.jpg");
    try {
      await take(new File([await (await fetch("sample", { signal })).blob()], "sample.jpg"));
    } catch {
      if (!signal.aborted) panel.fail(GONE);
    }
  };
}
