import { card } from "./faces.js";
import { element, GONE, post, stem } from "./panel.js";

const DOWNLOADS = {
  "people.csv": "Each person (CSV)",
  "episodes.csv": "Episodes (CSV)",
  "bins.csv": "Each 10 seconds (CSV)",
  "faces.csv": "Every frame (CSV)",
  "episodes.eaf": "Episodes for ELAN",
  "timeline.png": "The timeline",
  "annotated.mp4": "The annotated video",
};
const whole = (number) => number.toLocaleString("en");
const duration = (seconds) =>
  seconds < 90 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;

function showProgress(panel, status, share) {
  panel.say(status);
  panel.show("progress", true);
  if (share === undefined) panel.find("progress").removeAttribute("value");
  else panel.find("progress").value = share;
}

// fetch cannot tell how far an upload is.
function upload(panel, file, signal) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded, total }) => showProgress(panel, "Copying the file…", loaded / (total || 1));
    request.onload = () => (request.status === 200 ? resolve(request.response.key) : reject(new Error(request.response?.error ?? GONE)));
    request.onerror = request.onabort = () => reject(new Error(GONE));
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", `videos?${new URLSearchParams({ name: file.name })}`);
    request.send(file);
  });
}

function showRunning(panel, { done, total, seconds }) {
  if (!total || done > total) return showProgress(panel, `${whole(done)} frames done`);
  const left = seconds > 3 ? `, about ${duration(Math.ceil(((total - done) * seconds) / done))} left` : "";
  showProgress(panel, `${whole(done)} of ${whole(total)} frames done${left}`, done / total);
}

function personCard({ id, seen, readable, shares, picture }) {
  const label = Object.keys(shares).reduce((most, name) => (shares[name] > shares[most] ? name : most));
  const note = `Seen for ${duration(seen)}, readable for ${duration(readable)}.`;
  return card(id, label, picture ? element("img", { src: picture, alt: "" }) : element("span"), shares, note);
}

function showFinished(panel, address, name, { people, others, done, total, stopped, problems }) {
  panel.show(".stop, progress", false);
  if (problems.length) panel.fail(problems.join(". "));
  const frames = stopped ? `Stopped after ${whole(done)}${total ? ` of ${whole(total)}` : ""} frames` : `${whole(done)} frames`;
  panel.say(`${frames}; ${people.length} ${people.length === 1 ? "person" : "people"} with a readable face.`);
  const narrow = element("source", { media: "(max-width: 700px)", srcset: `${address}/timeline-narrow.png` });
  const timeline = element("img", { src: `${address}/timeline.png`, alt: "Each person's expression over time" });
  const explained = "Bars show the share of the readable time under each label. Scores are smoothed over 0.3 s.";
  const rest = others ? ` ${others} more, seen briefly or never readable, are in the downloads.` : "";
  const links = Object.entries(DOWNLOADS).map(([file, title]) =>
    element("a", { className: "button", href: `${address}/${file}`, download: `${stem(name)}-${file}` }, title),
  );
  panel.find(".results").replaceChildren(
    element("video", { className: "player", src: `${address}/annotated.mp4`, controls: true, playsInline: true }),
    element("h3", {}, "Over time"),
    element("picture", { className: "timeline" }, narrow, timeline),
    element("h3", {}, "Each person"),
    element("p", { className: "note" }, explained + rest),
    element("div", { className: "cards" }, ...people.map(personCard)),
    element("h3", {}, "Downloads"),
    element("div", { className: "controls" }, ...links),
  );
}

export function setUpVideo(panel) {
  panel.takeFiles(async (file, signal) => {
    panel.show(".stop", true);
    panel.find(".stop").onclick = () => panel.reset();
    const address = `videos/${await upload(panel, file, signal)}`;
    panel.find(".stop").onclick = () => post(`${address}/stop`).catch((error) => panel.fail(error.message));
    // The server keeps the video for as long as this connection is open.
    const reports = new EventSource(address);
    signal.addEventListener("abort", () => reports.close());
    reports.onerror = () => {
      reports.close();
      panel.find(".results").replaceChildren();
      panel.fail(GONE);
    };
    reports.onmessage = ({ data }) => {
      const report = JSON.parse(data);
      if (report.state === "running") showRunning(panel, report);
      else if (report.state === "finishing") showProgress(panel, "Drawing the summary…");
      else if (report.state === "finished") showFinished(panel, address, file.name, report);
      else {
        reports.close();
        panel.fail(report.error);
      }
    };
  });
}
