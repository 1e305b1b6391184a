// Draws status.json once a second. Every string goes in as a text node.

/**
 * @typedef {{name: string, from: number, to: number}} Stretch
 * @typedef {{device: string, outcome: ?string, stretch: Stretch}} Run
 * @typedef {{startedAt: number, seconds: number, outcome: string, isJob: boolean, phases: Stretch[], runs: Run[],
 *   names: ?{circuit: string, job: string, reason: ?string, explanation: ?string}}} Proof
 * @typedef {{latest: Proof, count: number}} Failure
 * @typedef {{name: string, state: string, key: string, isResident: boolean, problem: ?string,
 *   counts: ?{proved: number, failed: number, valid: number, invalid: number}}} Circuit
 * @typedef {[name: string, count: number][]} Counts
 * @typedef {{name: string, state: string, programs: number, load: number[], description: ?string, fault: ?string}} Device
 * @typedef {{jobsQueued: number, jobsHeld: number, jobsRunning: number, forAdmission: number, checks: number,
 *   backlogSeconds: number}} Queue
 * @typedef {{version: string, state: string, takesTokens: boolean, tenant: ?string, stepSeconds: number, steps: number,
 *   proofRates: number[], verdictRates: number[], proofCounts: Counts, checkCounts: Counts, queue: Queue,
 *   devices: Device[], circuits: ?{rows: Circuit[], hasMore: boolean}, failures: Failure[], proofs: Proof[]}} Report
 */

const PHASES = ["queued", "waiting", "load-key", "generate", "witness", "evaluate", "compute", "blind", "check"];
const SVG = "http://www.w3.org/2000/svg";
const AVERAGED_SECONDS = 10;

// In memory only, so that a reload signs out.
let token = "";
let wasRefused = false;
let isPaused = false;
/** Where a button of the mouse is being held down, as at the start of a selection. @type {?Node} */
let pressed = null;

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} kind
 * @param {HTMLElement} into
 */
function badge(kind, into = element("span", "badge")) {
  // A screen reader announces each write to the daemon's state.
  if (into.textContent !== kind) into.dataset.kind = into.textContent = kind;
  return into;
}

/** @param {number} value */
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });

/** @param {number} seconds */
function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${number(seconds * 1000)} ms`;
  if (seconds < 120) return `${number(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

/**
 * @param {number[]} rates
 * @param {Report} report
 */
function lately(rates, report) {
  const latest = rates.slice(-AVERAGED_SECONDS / report.stepSeconds);
  return latest.reduce((sum, rate) => sum + rate / latest.length, 0);
}

/**
 * @param {number[]} rates
 * @param {number} top
 * @param {Report} report
 */
function chart(rates, top, { steps }) {
  const [picture, area] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  const outline = rates.map((rate) => `V${1 - rate / (top || 1)}h1`).join("");
  area.setAttribute("d", `M${steps - rates.length} 1${outline}V1z`);
  picture.setAttribute("viewBox", `0 0 ${steps} 1`);
  picture.setAttribute("preserveAspectRatio", "none");
  picture.setAttribute("aria-hidden", "true");
  picture.append(area);
  return picture;
}

/** @param {Counts} counts */
function figures(counts) {
  return element("dl", "", ...counts.flatMap(([name, count]) => [element("dt", "quiet", name), element("dd", "", number(count))]));
}

/**
 * @param {number[]} rates
 * @param {Counts} counts
 * @param {Report} report
 */
function throughput(rates, counts, report) {
  const peak = Math.max(0, ...rates);
  const caption = element("div", "quiet", `Last 5 minutes, peak ${number(peak)}. Since the start:`);
  return [element("span", "figure", number(lately(rates, report))), " a second", chart(rates, peak, report), caption, figures(counts)];
}

/** @param {Queue} queue */
function waiting(queue) {
  const counts = figures(Object.entries({
    "Jobs queued, on all replicas": queue.jobsQueued,
    "Of those, held by a quota or for a device": queue.jobsHeld,
    "Jobs running": queue.jobsRunning,
    "Waiting for memory or a slot": queue.forAdmission,
    "Checks waiting for a batch": queue.checks,
  }));
  const backlog = [element("span", "figure", duration(queue.backlogSeconds)), " of backlog"];
  if (!queue.jobsHeld) return [...backlog, counts];
  const held = [element("span", "figure fault", number(queue.jobsHeld)), queue.jobsHeld === 1 ? " job held" : " jobs held"];
  return [...held, ...(queue.backlogSeconds ? [", and ", ...backlog] : []), counts];
}

/**
 * @param {Device} device
 * @param {Report} report
 */
function deviceRow({ name, state, programs, load, description, fault }, report) {
  const cells = [
    [element("b", "", name), element("div", "quiet", description ?? ""), element("div", "fault", fault ?? "")],
    [badge(state)],
    [number(programs)],
    [`${Math.round(100 * lately(load, report))}%`],
    [chart(load, 1, report)],
  ];
  return element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
}

/**
 * @param {Stretch} stretch
 * @param {string} fill
 * @param {number} total
 */
function bar({ name, from, to }, fill, total) {
  const made = element("div", "bar", element("span", "", `${name} ${duration(to - from)}`));
  made.dataset.fill = fill;
  made.title = `${name}: ${duration(to - from)}${fill === name ? "" : `, ${fill}`}`;
  made.style.left = `${(100 * from) / total}%`;
  made.style.width = `${(100 * (to - from)) / total}%`;
  return made;
}

/** Programs that overlap on a device get lanes of their own.
 * @param {Run[]} runs
 */
function lanesOf(runs) {
  /** @type {Run[][]} */
  const lanes = [];
  for (const run of runs) {
    const free = lanes.find((lane) => lane.every((other) => other.device === run.device && other.stretch.to <= run.stretch.from));
    if (free) free.push(run);
    else lanes.push([run]);
  }
  return lanes.sort(([a], [b]) => a.device.localeCompare(b.device));
}

/** @param {Proof} proof */
function about({ startedAt, seconds, outcome, isJob, names }) {
  const time = new Date(startedAt).toLocaleTimeString();
  return element(
    "div",
    "about",
    element("div", "", element("b", "", names?.circuit || (isJob ? "A job" : "A call")), " ", badge(outcome)),
    element("div", "quiet", seconds ? `${duration(seconds)}, from ${time}` : `At ${time}`),
    element("div", "quiet job", names?.job ?? ""),
  );
}

/** @param {Proof} proof */
function cause({ names }) {
  return names?.reason ? [element("div", "fault", `${names.explanation} (${names.reason})`)] : [];
}

/** Every time as text, since a short bar has no room for its own.
 * @param {Stretch[]} stretches
 */
function times(stretches) {
  const each = stretches.map(({ name, from, to }) => element("span", "", `${name} ${duration(to - from)}`));
  return element("div", "times quiet", ...each.flatMap((time, index) => (index ? [", ", time] : [time])));
}

/** @param {Failure} failure */
function failureRow({ latest, count }) {
  const repeats = element("div", "quiet", count === 1 ? "Once" : `${number(count)} times; this was the latest`);
  return element("li", "failure", about(latest), element("div", "", ...cause(latest), repeats));
}

/** @param {Circuit} circuit */
function circuitRow({ name, state, key, isResident, problem, counts }) {
  const title = element("div", "", element("b", "", name), " ", badge(state), element("span", "quiet", isResident ? " in memory" : ""));
  const use = counts
    ? `${number(counts.proved)} proved, ${number(counts.failed)} failed; ${number(counts.valid)} valid, ${number(counts.invalid)} invalid`
    : "It has no counts of its own here";
  const details = [element("div", "use", use), element("div", "quiet", key), element("div", "fault", problem ?? "")];
  return element("li", "circuit", title, element("div", "", ...details));
}

/** @param {Report} report */
function circuitRows({ circuits, tenant }) {
  if (!circuits) return [note(tenant === null ? "Names are hidden." : "The database does not answer.")];
  const more = circuits.hasMore ? [note("There are more; `proverd circuit list` shows all.")] : [];
  return circuits.rows.length ? [...circuits.rows.map(circuitRow), ...more] : [note("None is registered.")];
}

/** @param {Proof} proof */
function proofRow(proof) {
  const { seconds, phases, runs } = proof;
  const lanes = [
    element("div", "quiet", "phases"),
    element("div", "track", ...phases.map((phase) => bar(phase, phase.name, seconds))),
    ...lanesOf(runs).flatMap((lane, index, all) => [
      element("div", "quiet", all[index - 1]?.[0].device === lane[0].device ? "" : lane[0].device),
      element("div", "track", ...lane.map((run) => bar(run.stretch, run.outcome ?? "running", seconds))),
    ]),
  ];
  const timeline = element("div", "lanes", ...lanes, times([...phases, ...runs.map((run) => run.stretch)]));
  return element("li", "proof", about(proof), element("div", "", ...cause(proof), ...(phases.length ? [timeline] : [])));
}

/** @param {string} text */
const note = (text) => element("li", "quiet", text);

/** @param {HTMLElement[]} rows */
const orNone = (rows) => (rows.length ? rows : [note("None since it started.")]);

/** Draws a part anew, unless its text is being selected or copied.
 * @param {string} id
 * @param {(Node|string)[]} children
 */
function redraw(id, children) {
  const selection = getSelection();
  const isSelected = selection && !selection.isCollapsed && selection.containsNode(part(id), true);
  if (!isSelected && !part(id).contains(pressed)) part(id).replaceChildren(...children);
}

/** @param {Report} report */
function viewer({ tenant, takesTokens }) {
  if (tenant !== null) return `Showing the names of the tenant ${tenant}`;
  if (wasRefused) return "That token is not known";
  if (token) return "Names are hidden from this token";
  return takesTokens && !isSecureContext ? "Names are hidden; a token needs https or localhost" : "Names are hidden";
}

/** @param {Report} report */
function draw(report) {
  part("version").textContent = report.version;
  part("viewer").textContent = viewer(report);
  part("sign-in").hidden = !report.takesTokens || !isSecureContext || report.tenant !== null;
  redraw("proof-rate", throughput(report.proofRates, report.proofCounts, report));
  redraw("verdict-rate", throughput(report.verdictRates, report.checkCounts, report));
  redraw("queue", waiting(report.queue));
  redraw("failures", orNone(report.failures.map(failureRow)));
  redraw("devices", report.devices.map((device) => deviceRow(device, report)));
  redraw("circuits", circuitRows(report));
  redraw("proofs", orNone(report.proofs.map(proofRow)));
}

/** A pause holds the figures, but never the daemon's state. */
async function refresh() {
  const main = document.getElementsByTagName("main")[0];
  try {
    const headers = new Headers(token ? { authorization: `Bearer ${token}` } : {});
    const reply = await fetch("status.json", { headers, signal: AbortSignal.timeout(10_000) });
    if (reply.status === 401 && token) {
      [token, wasRefused] = ["", true];
      return;
    }
    /** @type {Report} */
    const report = await reply.json();
    badge(report.state, part("state"));
    if (!isPaused) draw(report);
    main.classList.remove("stale");
  } catch {
    badge("not answering", part("state"));
    main.classList.add("stale");
  }
}

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = /** @type {HTMLInputElement} */ (part("token"));
  const given = field.value.trim();
  wasRefused = !/^[!-~]*$/.test(given);
  [token, field.value] = [wasRefused ? "" : given, ""];
});

part("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  part("pause").ariaPressed = String(isPaused);
  part("pause").textContent = isPaused ? "Resume" : "Pause";
});

addEventListener("pointerdown", (event) => (pressed = event.button === 0 && event.target instanceof Node ? event.target : null));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressed = null));

for (const phase of PHASES) part("legend").appendChild(element("li", "", phase)).dataset.fill = phase;

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
