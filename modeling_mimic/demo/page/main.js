import { setUpCamera } from "./camera.js";
import { about, Panel } from "./panel.js";
import { setUpPhoto } from "./photo.js";
import { setUpVideo } from "./video.js";

const [photo, video, camera] = ["photo", "video", "camera"].map((name) => new Panel(name));
setUpPhoto(photo);
setUpVideo(video);
setUpCamera(camera);
document.getElementById("cascade").hidden = about.detector !== "cascade";

const tabs = document.querySelectorAll("[role=tab]");
for (const chosen of tabs) {
  chosen.onclick = () => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    if (camera.root.hidden) camera.reset();
  };
}
