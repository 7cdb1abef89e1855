// Making elements. Strings become text nodes, so that nothing from a file is ever read as markup.

export const byId = (id) => document.getElementById(id);

function filled(made, attributes, children) {
    Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
    made.append(...children);
    return made;
}

export function element(tag, attributes = {}, ...children) {
    return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
    return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Takes [value, text] pairs.
export function setOptions(select, pairs, chosen) {
    select.replaceChildren();
    pairs.forEach(([value, text]) => select.append(element("option", {value}, text)));
    select.value = chosen;
    return select;
}

// The server sends NoData as null, and infinities as text.
export function numberText(value, digits = 7) {
    if (value === null)
        return "NoData";
    return String(typeof value === "string" || Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
}
