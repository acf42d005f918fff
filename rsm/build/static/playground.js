// Brings to life the toys of rsm/build/controls.py. It holds no model: worker.js runs the library.
(() => {
  const WORKER = new URL("worker.js", document.currentScript.src);
  const queue = []; // requests in order; the worker has the first
  let worker;

  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const status = (toy) => toy.querySelector(".rsm-still");

  function offer(toy, words) {
    const button = make("button", { type: "button", textContent: "Start" });
    button.onclick = () => ask(toy, "show");
    status(toy).replaceChildren(button, ` ${words}`);
    toy.dataset.state = "still";
  }

  function fail(cause) {
    worker.terminate();
    worker = undefined;
    queue.length = 0;
    for (const toy of all(".rsm-toy:not([data-state=still])"))
      offer(toy, `Python failed to run (${cause}), so this is a still picture.`);
  }

  function ask(toy, control, value) {
    if (toy.dataset.state === "still") {
      toy.dataset.state = "loading";
      status(toy).replaceChildren("Loading Python… ", make("progress", { ariaLabel: "Loading" }));
    } else if (toy.dataset.state === "ready") toy.dataset.state = "busy";
    if (!worker) {
      worker = new Worker(WORKER, { type: "module" });
      worker.onmessage = ({ data }) => (data.error ? fail(data.error) : hear(data));
      worker.onerror = () => fail("its script did not load");
    }
    const last = queue.length > 1 && queue.at(-1);
    if (last?.toy === toy && last.control === control && typeof value !== "string") queue.pop();
    if (queue.push({ toy, control, value }) === 1) send();
  }

  const send = () => queue[0] && worker.postMessage({ ...queue[0], toy: queue[0].toy.dataset.toy });

  function hear({ progress, shown }) {
    if (!shown) return all(".rsm-toy progress").forEach((bar) => (bar.value = 0.9 * progress));
    const { toy } = queue.shift();
    const waiting = queue.some((request) => request.toy === toy);
    send();
    show(toy, shown, waiting);
    if (shown.busy && !waiting) ask(toy, "step");
  }

  function show(toy, { picture, said, values, numbers, script, busy }, waiting) {
    toy.dataset.state = busy || waiting ? "busy" : "ready";
    if (status(toy).contains(document.activeElement)) toy.querySelector("fieldset button").focus();
    status(toy).replaceChildren();
    toy.querySelector(".rsm-scene").innerHTML = picture;
    const sentence = toy.querySelector(".rsm-said");
    if (sentence.textContent !== said) sentence.textContent = said;
    const origin = toy.querySelector(".rsm-origin");
    origin.hidden = false;
    origin.querySelector("a").href = `data:text/csv;charset=utf-8,${encodeURIComponent(numbers)}`;
    origin.querySelector("pre").textContent = script;
    for (const control of waiting ? [] : all(".rsm-control", toy)) {
      const value = values[control.dataset.name];
      for (const button of all("[aria-pressed]", control)) button.ariaPressed = button.textContent === value;
      for (const input of all("input", control)) if (!input.matches("[type=text]:focus, [aria-invalid=true]")) input.value = value;
    }
  }

  function connect(toy, control) {
    const act = (value) => ask(toy, control.dataset.name, value);
    for (const button of all("button", control)) button.onclick = () => act(button.textContent);
    const [slider, box] = all("input", control);
    if (!slider) return;
    const take = (value) => {
      const fits = value >= +slider.min && value <= +slider.max && !("whole" in box.dataset && value % 1);
      control.querySelector(".rsm-refusal").textContent = fits ? "" : box.dataset.rule;
      box.ariaInvalid = !fits;
      if (fits) act((slider.value = box.value = value));
    };
    slider.oninput = () => take(+slider.value);
    box.onchange = () => take(rsmNumber(box.value));
  }

  /** In a picture, a click on [data-presses] presses a button, and a drag on [data-turns] sets an angle. */
  function connectPicture(toy, scene) {
    let turned;
    const turn = ({ clientX, clientY }) => {
      const { x, y, width, height } = scene.querySelector("svg").getBoundingClientRect();
      const angle = Math.atan2(clientX - x - width / 2, y + height / 2 - clientY);
      ask(toy, turned, (Math.round((angle * 180) / Math.PI) + 360) % 360);
    };
    scene.onclick = ({ target }) => {
      const { presses, value } = target.closest("[data-presses]")?.dataset ?? {};
      if (presses) ask(toy, presses, value);
    };
    scene.onpointerdown = (event) => {
      turned = event.target.closest("[data-turns]")?.dataset.turns;
      if (!turned) return;
      event.preventDefault();
      scene.setPointerCapture(event.pointerId); // since the picture is replaced as it is dragged
      turn(event);
    };
    scene.onpointermove = (event) => turned && turn(event);
    scene.onpointerup = scene.onpointercancel = () => (turned = undefined);
    scene.addEventListener("touchstart", (event) => turned && event.preventDefault(), { passive: false });
  }

  document.addEventListener("DOMContentLoaded", () => {
    if (!location.protocol.startsWith("http")) return; // a worker cannot start from a file
    for (const toy of all(".rsm-toy")) {
      offer(toy, "This, or any control, loads Python and the library into the page (19 MB).");
      for (const input of all(":disabled", toy)) input.disabled = false;
      for (const control of all(".rsm-control", toy)) connect(toy, control);
      connectPicture(toy, toy.querySelector(".rsm-scene"));
    }
  });
})();
