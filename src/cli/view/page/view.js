// The controls. What they choose is one set of parameters, which is the query of every request, and is kept in
// the address's fragment. It changes only once the server has accepted it, so a mistake leaves the map alone.
import {showCell} from "./cell.js";
import {byId, element, numberText, setOptions} from "./elements.js";
import {showLegend} from "./legend.js";
import {MapView} from "./map.js";

const PARAMETERS = ["formula", "mask", "date", "fit", "bands", "ramp", "range", "center", "gamma"];

const page = {
    site: null,
    map: null,
    chosen: {},  // the parameters; those that are absent are the command line's
    sight: null, // what the server says of them
    pending: null, // the sets of parameters that are being tried
    view: null,
    picked: null,
};
const requests = new Map(), busy = new Set(), halfTyped = new Set();

function setBusy(part, isBusy) {
    busy[isBusy ? "add" : "delete"](part);
    byId("busy").hidden = busy.size === 0;
    byId("map").setAttribute("aria-busy", busy.size > 0);
}

function queryOf(parameters) {
    return String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== undefined)));
}

function messageOf(error) {
    return error instanceof TypeError ? "The viewer doesn't answer. Is it still running?" : error.message;
}

function cancel(path) {
    if (requests.has(path))
        requests.get(path).abort();
}

// Gives null if a later request for the same path has taken its place.
async function ask(path, parameters = {}) {
    cancel(path);
    const control = new AbortController();
    requests.set(path, control);
    setBusy(control, true);
    try {
        const response = await fetch(`${path}?${queryOf(parameters)}`, {signal: control.signal});
        return response.ok ? await response.json() : {error: `The viewer refuses that: ${response.statusText}`};
    } catch (error) {
        return control.signal.aborted ? null : {error: messageOf(error)};
    } finally {
        // What follows the answer has begun by then.
        setTimeout(() => setBusy(control, false));
    }
}

// The lines of a caret, and those that it points into, must not wrap.
function showMistake(text) {
    const lines = text.split("\n"), isCaret = (line) => /^[\s|]*\^/.test(line || "");
    byId("mistake").replaceChildren(...lines.map((line, i) =>
        element("div", isCaret(line) || isCaret(lines[i + 1]) ? {class: "excerpt"} : {}, line)));
    byId("mistake").hidden = !text;
}

function remember() {
    const base = byId("base-map").checked === Boolean(page.site.baseMap) ? undefined : byId("base-map").checked;
    const opacity = byId("opacity").value === "1" ? undefined : byId("opacity").value;
    const all = {...page.chosen, view: page.view, cell: page.picked || undefined, base, opacity};
    history.replaceState(null, "", `#${queryOf(all)}`);
}

// Showing

function showDates({frames, frame}) {
    byId("dates").hidden = frames.length < 2 && !frames[0].isScene;
    setOptions(byId("date"), frames.map(({label}) => [label, label]), frames[frame].label);
    // A disabled button would lose the keyboard's focus.
    byId("earlier").setAttribute("aria-disabled", frame === 0);
    byId("later").setAttribute("aria-disabled", frame === frames.length - 1);
}

function showBands({bandNames, bands}) {
    const box = byId("bands"), captions = bands.length === 3 ? ["Red", "Green", "Blue"] : ["Band"];
    if (box.children.length !== captions.length)
        box.replaceChildren(...captions.map((text) => element("label", {class: "wide"}, text, element("select"))));
    const pairs = bandNames.map((name, i) => [i + 1, name ? `${i + 1} ${name}` : String(i + 1)]);
    box.querySelectorAll("select").forEach((select, i) => setOptions(select, pairs, bands[i]));
    byId("band-choice").hidden = bandNames.length < 2;
    byId("as-color-label").hidden = bandNames.length < 3;
    byId("as-color").checked = bands.length === 3;
}

function showRamp({given, bands}) {
    const names = [...new Set([...page.site.ramps, given.ramp || page.site.ramps[0]])];
    setOptions(byId("ramp"), [["", "default"], ...names.map((name) => [name, name])], given.ramp || "");
    byId("ramp").disabled = byId("center").disabled = bands.length === 3;
}

// An answer may come while the next number is being typed.
function showNumber(id, text) {
    if (!halfTyped.has(id))
        byId(id).value = text;
}

function showStretch({style, given}) {
    const isOne = style.ranges.length && style.ranges.every((range) => String(range) === String(style.ranges[0]));
    // Enough digits to tell the ends apart.
    const [low, high] = isOne ? style.ranges[0] : [0, 1], size = Math.max(Math.abs(low), Math.abs(high));
    const digits = given.range ? 15 : Math.min(3 + Math.ceil(Math.log10(size / Math.abs(high - low)) || 0), 15);
    showNumber("low", isOne ? numberText(low, Math.max(digits, 3)) : "");
    showNumber("high", isOne ? numberText(high, Math.max(digits, 3)) : "");
    showNumber("center", style.center === null ? "" : style.center);
    showNumber("gamma", style.gamma === 1 ? "" : numberText(style.gamma, 3));
}

function showLists(sight) {
    showDates(sight);
    showBands(sight);
    showRamp(sight);
}

// The formula or the mask, if it isn't the command line's. A text area gives any line ending as a newline.
function edited(name) {
    return byId(name).value === page.site[name].replace(/\r\n?/g, "\n") ? undefined : byId(name).value;
}

function showWhetherApplied() {
    byId("unapplied").hidden = ["formula", "mask"].every((name) => edited(name) === page.chosen[name]);
}

function showSight(sight) {
    showLists(sight);
    showStretch(sight);
    showLegend(byId("legend"), sight.style.legend);
    showWhetherApplied();
    byId("warnings").replaceChildren(...sight.warnings.map((text) => element("li", {}, `Warning: ${text}`)));
    byId("warnings").hidden = !sight.warnings.length;
    byId("command").textContent = sight.commands || "This scene has no date, by which a command could choose it.";
    byId("copy").hidden = !sight.commands;
    byId("copy").textContent = "Copy";
}

// Changing

// Tries each set of changes until one is accepted, and returns false if none is. They go on top of those that
// still await their answer, so that a slow formula isn't lost to the next click.
async function change(...attempts) {
    let sight = null;
    cancel("cell.json");
    const all = (page.pending || [page.chosen]).flatMap((base) => attempts.map((changes) => ({...base, ...changes})));
    page.pending = [...new Map(all.map((chosen) => [queryOf(chosen), chosen])).values()];
    for (const chosen of page.pending) {
        if (!(sight = await ask("map.json", chosen)))
            return true;
        if (!sight.error) {
            accept(chosen, sight);
            return true;
        }
    }
    page.pending = null;
    showMistake(sight.error);
    if (page.sight)
        showLists(page.sight);
    return false;
}

function accept(chosen, sight) {
    Object.assign(page, {chosen, sight, pending: null});
    showMistake("");
    page.map.show(queryOf(chosen));
    showSight(sight);
    remember();
    if (page.picked)
        pick(page.picked);
}

async function pick(place) {
    page.picked = place;
    page.map.mark(place);
    remember();
    const cell = page.sight && await ask("cell.json", {...page.chosen, at: place});
    if (!cell)
        return;
    showCell(byId("cell"), cell, page.map.degrees(place), page.sight, chooseDate);
    byId("card").hidden = false;
}

function closeCell() {
    cancel("cell.json");
    page.picked = null;
    page.map.mark(null);
    byId("card").hidden = true;
    byId("map").focus();
    remember();
}

function applyEdit(event) {
    event.preventDefault();
    const changes = {formula: edited("formula"), mask: edited("mask"), fit: undefined};
    // The bands stay if the new result has them.
    const hasChoice = page.sight && page.sight.bandNames.length > 1;
    const bands = hasChoice && (changes.formula === page.chosen.formula ? String(page.sight.bands) : page.chosen.bands);
    change(...(bands ? [{...changes, bands}] : []), {...changes, bands: undefined});
}

// From one date to the next the colours keep their meaning, so that they can be compared.
function chooseDate(date) {
    const {frames, frame, style} = page.sight, from = frames[frame];
    if (frames.find(({label}) => label === date).isScene !== from.isScene)
        change({date, fit: undefined, bands: undefined});
    else
        change({date, fit: style.ranges.length ? page.chosen.fit || from.label : undefined});
}

function stepDate(by) {
    const select = byId("date"), next = select.options[select.selectedIndex + by];
    if (next)
        chooseDate(select.value = next.value);
}

function chooseRange() {
    const [low, high, center] = ["low", "high", "center"].map((id) => byId(id).valueAsNumber);
    const hasCenter = (center - low) * (high - center) > 0;
    if (Number.isNaN(low) && Number.isNaN(high))
        change({range: ""});
    else if (!Number.isNaN(low + high))
        change({range: `${low},${high}`, gamma: byId("gamma").value, center: hasCenter ? center : ""});
}

function chooseBands() {
    change({bands: String([...byId("bands").querySelectorAll("select")].map(({value}) => value))});
}

function chooseBandCount() {
    const first = page.sight.bands[0];
    change(byId("as-color").checked ? {bands: "1,2,3", ramp: "", center: ""} : {bands: String(first)});
}

function toggleCommand() {
    const box = byId("command-box");
    box.hidden = !box.hidden;
    byId("show-command").setAttribute("aria-expanded", !box.hidden);
}

async function copyCommand() {
    getSelection().selectAllChildren(byId("command"));
    const isCopied = await navigator.clipboard.writeText(page.sight.commands).then(() => true, () => false);
    byId("copy").textContent = isCopied ? "Copied" : "Press Ctrl-C";
}

function showGround() {
    page.map.setBaseMap(page.site.isMercator && byId("base-map").checked);
    page.map.setOpacity(byId("opacity").valueAsNumber);
    remember();
}

function listen() {
    const on = (id, type, act) => byId(id).addEventListener(type, act);
    for (const id of ["low", "high", "center", "gamma"]) {
        on(id, "input", () => halfTyped.add(id));
        on(id, "change", () => halfTyped.delete(id));
        on(id, "blur", () => halfTyped.delete(id));
    }
    on("edit", "input", showWhetherApplied);
    on("edit", "submit", applyEdit);
    on("formula", "keydown", (event) => event.key === "Enter" && !event.shiftKey && applyEdit(event));
    on("date", "change", () => chooseDate(byId("date").value));
    on("earlier", "click", () => stepDate(-1));
    on("later", "click", () => stepDate(1));
    on("bands", "change", chooseBands);
    on("as-color", "change", chooseBandCount);
    on("ramp", "change", () => change({ramp: byId("ramp").value}));
    on("low", "change", chooseRange);
    on("high", "change", chooseRange);
    on("center", "change", () => change({center: byId("center").value}));
    on("gamma", "change", () => change({gamma: byId("gamma").value}));
    on("fit", "click", () => change({range: "", center: "", gamma: "", fit: undefined}));
    on("base-map", "change", showGround);
    on("opacity", "input", showGround);
    on("show-command", "click", toggleCommand);
    on("close", "click", closeCell);
    on("copy", "click", copyCommand);
    addEventListener("hashchange", () => location.reload());
}

// Starting

function numbersIn(text, count) {
    const numbers = (text || "").split(",").map(Number);
    return numbers.length === count && numbers.every(Number.isFinite) ? numbers : null;
}

function openMap(site, saved) {
    page.map = new MapView(byId("map"), site, {
        busy: (isBusy) => setBusy("tiles", isBusy),
        failed: (error) => showMistake(messageOf(error)),
        picked: (place) => pick(place).then(() => byId("card").scrollIntoView({block: "nearest"})),
        moved(view) {
            page.view = view;
            if (page.sight)
                remember();
        },
    });
    page.map.open(numbersIn(saved.get("view"), 3));
    page.picked = numbersIn(saved.get("cell"), 2);
    byId("ground").hidden = !site.isMercator;
    byId("base-map").checked = saved.has("base") ? saved.get("base") === "true" : Boolean(site.baseMap);
    byId("opacity").value = saved.get("opacity") || 1;
    if (site.baseMap)
        byId("base-map-name").textContent = "Base map";
}

async function start() {
    const site = await ask("site.json"), saved = new URLSearchParams(location.hash.slice(1));
    if (site.error) {
        showMistake(site.error);
        return;
    }
    Object.assign(page, {site});
    document.title = `${site.title || site.formula} \u2013 tilealg view`;
    byId("title").textContent = site.title || "";
    for (const name of ["formula", "mask"])
        byId(name).value = saved.has(name) ? saved.get(name) : site[name];
    openMap(site, saved);
    listen();
    const chosen = Object.fromEntries([...saved].filter(([name]) => PARAMETERS.includes(name)));
    if (!await change(chosen) && Object.keys(chosen).length) {
        const mistake = [...byId("mistake").children].map((line) => line.textContent).join("\n");
        await change({});
        showMistake(mistake);
    }
    showGround();
    const {clip = [], zones = []} = await ask("outlines.json");
    page.map.outline(zones, "#fff");
    page.map.outline(clip, "#ffd21f");
}

start();
