// The legend, as the library made it for this style.
import {element} from "./elements.js";

function styled(made, name, value) {
    made.style[name] = value;
    return made;
}

function bar(legend) {
    const tick = (entry) => styled(element("span", {}, entry.label), "left", `${100 * entry.position}%`);
    return [styled(element("div", {class: "bar"}), "background", `linear-gradient(to right, ${legend.bar})`),
        element("div", {class: "ticks"}, ...legend.entries.map(tick))];
}

function swatches(legend) {
    const rows = legend.entries.map((entry) =>
        element("div", {}, styled(element("span", {class: "swatch"}), "background", entry.color), entry.label));
    return legend.unlisted ? [...rows, element("div", {}, `and ${legend.unlisted} more`)] : rows;
}

export function showLegend(box, legend) {
    const parts = legend.bar.length ? bar(legend) : swatches(legend);
    box.replaceChildren(element("strong", {}, legend.caption),
        ...(parts.length ? parts : [element("div", {}, "No valid cell was found")]));
    box.hidden = false;
}
