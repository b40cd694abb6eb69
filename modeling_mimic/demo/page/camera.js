import { counted, stage } from "./faces.js";
import { element, post } from "./panel.js";

async function watch(panel, signal) {
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(`the camera cannot be opened: ${error.message}`);
  });
  const switchOff = () => stream.getTracks().forEach((track) => track.stop());
  signal.addEventListener("abort", switchOff);
  if (signal.aborted) return switchOff(); // left while the browser was asking
  stream.getVideoTracks()[0].onended = () => panel.reset();
  const video = element("video", { srcObject: stream, muted: true, playsInline: true });
  await video.play();
  signal.throwIfAborted();
  const frame = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  const mark = stage(panel.find(".results"), video, [frame.width, frame.height]);
  const key = crypto.randomUUID();
  while (true) {
    await new Promise(requestAnimationFrame);
    frame.getContext("2d").drawImage(video, 0, 0, frame.width, frame.height);
    const jpeg = await new Promise((done) => frame.toBlob(done, "image/jpeg", 0.9));
    const { faces } = await post(`camera/${key}?time=${performance.now() / 1000}`, jpeg, signal);
    signal.throwIfAborted();
    mark(faces, frame);
    if (panel.find(".status").textContent !== counted(faces)) panel.say(counted(faces));
  }
}

export function setUpCamera(panel) {
  panel.find(".start").onclick = () => {
    const signal = panel.reset("The camera");
    panel.show(".start", false);
    panel.show(".stop", true);
    watch(panel, signal).catch((error) => {
      if (signal.aborted) return;
      panel.reset();
      panel.fail(error.message);
    });
  };
  panel.find(".stop").onclick = () => panel.reset();
  document.addEventListener("visibilitychange", () => document.hidden && panel.reset());
}
