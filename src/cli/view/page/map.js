// The map itself. The server's places are fractions of the one tile of zoom 0, in Web Mercator or in cells.

const TILE_SIDE = 256;
// A browser makes six connections to a server. One stays free, so that an edit never waits for tiles.
const MOST_FETCHES = 5;
// The old picture stays until the new one is whole, unless that takes longer than this.
const MOST_SWAP_MILLISECONDS = 400;
const OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";

// Leaflet's own layer cannot tell why a tile failed. A tile that leaves the view is dropped from the queue, or
// its connection is closed, which cancels it in the server.
const Tiles = L.GridLayer.extend({
    createTile(coords, done) {
        const image = L.DomUtil.create("img");
        image.alt = "";
        this.waiting.set(image, {path: `tiles/${coords.z}/${coords.x}/${coords.y}.png`, done});
        this.advance();
        return image;
    },

    initialize(query, options) {
        L.setOptions(this, options);
        Object.assign(this, {query, waiting: new Map(), fetching: new Map(), isStopped: false});
        this.on("tileunload", (event) => this.cancel(event.tile));
    },

    advance() {
        for (const [image, tile] of this.waiting) {
            if (this.isStopped || this.fetching.size >= MOST_FETCHES)
                break;
            this.waiting.delete(image);
            this.load(image, tile);
        }
        this.fire("progress");
    },

    async load(image, {path, done}) {
        const control = new AbortController();
        this.fetching.set(image, control);
        try {
            const response = await fetch(`${path}?${this.query}`, {signal: control.signal});
            if (!response.ok)
                throw new Error(await response.text());
            image.setAttribute("src", URL.createObjectURL(await response.blob()));
            await image.decode().finally(() => URL.revokeObjectURL(image.src));
            done(null, image);
        } catch (error) {
            if (!control.signal.aborted)
                done(error, image);
        }
        this.fetching.delete(image);
        this.advance();
    },

    cancel(image) {
        this.waiting.delete(image);
        if (this.fetching.has(image))
            this.fetching.get(image).abort();
    },

    stop() {
        this.isStopped = true;
        this.fetching.forEach((control) => control.abort());
    },

    isBusy() {
        return !this.isStopped && this.waiting.size + this.fetching.size > 0;
    },
});

const CellScale = L.Control.Scale.extend({
    _updateMetric(units) {
        const most = units * this.options.cellsInUnit, cells = most < 1 ? 1 : this._getRoundNum(most);
        this._updateScale(this._mScale, `${cells} ${cells === 1 ? "cell" : "cells"}`, cells / most);
    },
});

export class MapView {
    // `tell` has the functions busy(is), failed(error), picked(place) and moved(view).
    constructor(box, site, tell) {
        Object.assign(this, {site, tell, tiles: null, old: null, marker: null, base: null, opacity: 1});
        this.maxZoom = Math.min(Math.max(site.cellZoom + 6, site.isMercator ? 12 : 0), 26);
        this.map = L.map(box, {
            crs: site.isMercator ? L.CRS.EPSG3857 : L.CRS.Simple, minZoom: 0, maxZoom: this.maxZoom,
            fadeAnimation: false, preferCanvas: true,
        });
        this.bounds = L.latLngBounds(this.latLng(site.bounds.slice(0, 2)), this.latLng(site.bounds.slice(2)));
        const scale = {imperial: false, cellsInUnit: site.cellsAcross / TILE_SIDE};
        (site.isMercator ? L.control.scale(scale) : new CellScale(scale)).addTo(this.map);
        this.map.on("click", (event) => tell.picked(this.place(event.latlng)));
        this.map.on("moveend", () => tell.moved([this.map.getZoom(), ...this.place(this.map.getCenter())]));
        box.addEventListener("keyup", () => box.classList.add("by-keys"));
        box.addEventListener("mousedown", () => box.classList.remove("by-keys"));
        box.addEventListener("keydown", (event) => {
            if (event.key === "Enter" && event.target === box)
                tell.picked(this.place(this.map.getCenter()));
        });
    }

    latLng([x, y]) {
        return this.map.unproject([x * TILE_SIDE, y * TILE_SIDE], 0);
    }

    place(latLng) {
        const point = this.map.project(latLng, 0);
        return [point.x / TILE_SIDE, point.y / TILE_SIDE];
    }

    degrees(place) {
        return this.site.isMercator ? this.latLng(place).wrap() : null;
    }

    // `view` is as moved() gave it, or null for all the data.
    open(view) {
        if (view)
            this.map.setView(this.latLng(view.slice(1)), view[0], {animate: false});
        else
            this.map.fitBounds(this.bounds, {animate: false});
    }

    show(query) {
        if (this.tiles && this.tiles.query === query)
            return;
        this.finishSwap();
        this.old = this.tiles;
        if (this.old)
            this.old.stop();
        // Another formula may read inputs that reach further.
        const bounds = this.site.isMercator ? undefined : L.latLngBounds(this.latLng([0, 0]), this.latLng([1, 1]));
        const tiles = this.tiles = new Tiles(query, {
            bounds, maxZoom: this.maxZoom, zIndex: 2, opacity: this.old ? 0 : this.opacity, updateWhenZooming: false,
        });
        const finish = () => tiles === this.tiles && this.finishSwap();
        tiles.on("progress", () => this.tell.busy(this.tiles.isBusy()));
        tiles.on("tileerror", (event) => this.tell.failed(event.error));
        tiles.once("load", finish);
        setTimeout(finish, MOST_SWAP_MILLISECONDS);
        tiles.addTo(this.map);
    }

    finishSwap() {
        if (this.old)
            this.old.remove();
        this.old = null;
        this.setOpacity(this.opacity);
    }

    setOpacity(opacity) {
        this.opacity = opacity;
        if (this.tiles)
            this.tiles.setOpacity(opacity);
    }

    setBaseMap(isShown) {
        if (isShown && !this.base)
            this.base = L.tileLayer(this.site.baseMap || OPENSTREETMAP, {
                maxNativeZoom: 19, maxZoom: this.maxZoom, zIndex: 1,
                attribution: this.site.baseMap ? "" :
                    "&copy; <a href='https://www.openstreetmap.org/copyright'>OpenStreetMap</a> contributors",
            });
        if (this.base)
            this.map[isShown ? "addLayer" : "removeLayer"](this.base);
    }

    // Null takes the mark away.
    mark(place) {
        if (this.marker)
            this.marker.remove();
        const ring = (color, weight) =>
            L.circleMarker(this.latLng(place), {radius: 6, color, weight, fill: false, interactive: false});
        this.marker = place && L.layerGroup([ring("#000", 5), ring("#fff", 2)]).addTo(this.map);
    }

    // Each ring is x and y of one place after another. A dark line under the colour shows on any ramp.
    outline(rings, color) {
        const lines = rings.map((ring) =>
            Array.from({length: ring.length / 2 + 1}, (_, i) => {
                const at = 2 * i % ring.length;
                return this.latLng([ring[at], ring[at + 1]]);
            }));
        if (lines.length)
            for (const style of [{color: "#000", weight: 3, opacity: 0.6}, {color, weight: 1.2}])
                L.polyline(lines, {...style, interactive: false}).addTo(this.map);
    }
}
