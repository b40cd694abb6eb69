// One tab of the page. Whatever it shows belongs to the name at its top, and goes when that changes.

export const about = await (await fetch("about")).json();
export const GONE = "The demo is no longer running. Start it again, and reload this page.";

// Strings among the children become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function post(address, body, signal) {
  const reply = await fetch(address, { method: "POST", body, signal }).catch(() => Promise.reject(new Error(GONE)));
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.error);
  return content;
}

export function stem(name) {
  return name.replace(/\.[^.]*$/, "");
}

export class Panel {
  #work = new AbortController();

  constructor(id) {
    this.root = document.getElementById(id);
    this.find(".clear")?.addEventListener("click", () => this.reset());
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  // Ends the work under way. The signal that it returns tells when the next is ended in turn.
  reset(name = "") {
    this.#work.abort();
    this.#work = new AbortController();
    this.find(".name").textContent = name;
    this.find(".results").replaceChildren();
    this.say("");
    this.show(".error, .stop, progress", false);
    this.show(".start", true);
    this.show(".clear", name !== "");
    return this.#work.signal;
  }

  show(selector, shown) {
    for (const part of this.root.querySelectorAll(selector)) part.hidden = !shown;
  }

  say(status) {
    this.find(".status").textContent = status;
  }

  fail(reason) {
    this.say("");
    this.show(".stop, progress", false);
    this.find(".error").textContent = reason[0].toUpperCase() + reason.slice(1);
    this.show(".error", true);
  }

  // Calls `analyse(file, signal)` for each file that is chosen or dropped, and returns a way to give it others.
  takeFiles(analyse) {
    const limit = about.limits[this.root.id];
    const take = async (file) => {
      const signal = this.reset(file.name);
      try {
        if (file.size > limit) throw new Error(`the file is over the limit of ${(limit / 1e6).toLocaleString("en")} MB`);
        await analyse(file, signal);
      } catch (error) {
        if (!signal.aborted) this.fail(error.message);
      }
    };
    const input = this.find("input");
    input.onchange = () => {
      if (input.files.length) take(input.files[0]);
      input.value = "";
    };
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      event.preventDefault();
      if (!this.root.hidden && event.dataTransfer.files.length) take(event.dataTransfer.files[0]);
    });
    return take;
  }
}
