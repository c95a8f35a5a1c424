// Reads values off a chart and selects a stretch of it, by pointer or by keyboard.

import { count, period, seconds, timestamp } from "./units.js";

/** @typedef {{name: string, look: string, values: number[]}} Layer */
/** @typedef {{start: number, step: number, isTimed: boolean, layers: Layer[]}} ChartData */
/** @typedef {(since: string, until: string) => void} OnZoom */

const SVG = "http://www.w3.org/2000/svg";
const TICKS = 4;
const TOOLTIP_GAP = 8;
const TOOLTIP_PILE_UPS = 2;
/** A band's ends are rounded, and one that ends with a step must not reach into the next. */
const ROUNDING = 0.0002;

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export class Chart {
  /**
   * @param {HTMLElement} plot
   * @param {OnZoom} onZoom
   */
  constructor(plot, onZoom) {
    this.plot = plot;
    this.onZoom = onZoom;
    /** @type {ChartData} */
    this.data = JSON.parse(plot.dataset.chart ?? "");
    this.steps = this.data.layers[0]?.values.length ?? 0;
    /** The steps in view, from the first to the one after the last. */
    this.view = [0, this.steps];
    /** @type {number | null} The step under the pointer or the keyboard's cursor. */
    this.cursor = null;
    /** @type {number | null} Where the selection began. */
    this.anchor = null;
    this.ticks = plot.nextElementSibling;
    this.allTicks = [...(this.ticks?.children ?? [])];
    this.band = /** @type {HTMLElement} */ (plot.querySelector(".band"));
    this.tooltip = /** @type {HTMLElement} */ (plot.querySelector(".tooltip"));

    plot.addEventListener("pointermove", (event) => this.point(this.stepAt(event)));
    plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      plot.setPointerCapture(event.pointerId);
      this.point((this.anchor = this.stepAt(event)));
    });
    // A click, or a tap, only reads the values.
    plot.addEventListener("pointerup", () => (this.anchor === this.cursor ? (this.anchor = null) : this.zoom()));
    plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.point(null));
    for (const type of ["pointercancel", "blur"]) plot.addEventListener(type, () => this.point(null));
    plot.addEventListener("keydown", (event) => this.press(event));
  }

  /**
   * Takes the figures that a live page has put in the plot. What is pointed at stays the same time.
   * @returns {void}
   */
  renew() {
    const old = this.data;
    this.data = JSON.parse(this.plot.dataset.chart ?? "");
    this.steps = this.data.layers[0]?.values.length ?? 0;
    this.view = [0, this.steps];
    const [anchor, cursor] = [this.anchor, this.cursor].map((step) =>
      step === null ? null : this.within(Math.floor((old.start + step * old.step - this.data.start) / this.data.step)),
    );
    this.anchor = anchor;
    this.point(cursor);
  }

  /**
   * Shows only the steps between two times, or all. For the offline file, which has no server to redraw it.
   * @param {string | null} since
   * @param {string | null} until
   * @returns {void}
   */
  show(since, until) {
    const { start, step } = this.data;
    const [from, to] = [since, until].map((time) => (Date.parse(time ?? "") / 1000 - start) / step);
    const [first, end] = [Math.max(Math.floor(from), 0), Math.min(Math.ceil(to), this.steps)];
    this.view = first < end ? [first, end] : [0, this.steps];
    const width = this.view[1] - this.view[0];
    this.plot.querySelector(".shapes")?.setAttribute("viewBox", `${this.view[0]} 0 ${width} 1000`);
    for (const mark of this.plot.querySelectorAll("[data-left]")) {
      const at = (Number(mark.getAttribute("data-left")) / 100) * this.steps;
      mark.setAttribute("x", `${((at - this.view[0]) / width) * 100}%`);
    }
    const ticks = Array.from({ length: TICKS }, (_, at) => {
      const tick = document.createElementNS(SVG, "text");
      const share = (at + 0.5) / TICKS;
      tick.setAttribute("x", `${share * 100}%`);
      tick.setAttribute("y", "90%");
      const time = timestamp(Math.round(start + (this.view[0] + share * width) * step));
      tick.textContent = width * step > 86400 ? time.slice(5, 16).replace("T", " ") : time.slice(11, 19);
      return tick;
    });
    this.ticks?.replaceChildren(...(width === this.steps ? this.allTicks : ticks));
  }

  /** @type {(event: PointerEvent) => number} */
  stepAt(event) {
    const box = this.plot.getBoundingClientRect();
    return this.within(this.view[0] + Math.floor(((event.clientX - box.left) / box.width) * (this.view[1] - this.view[0])));
  }

  /** @type {(step: number) => number} */
  within(step) {
    return Math.min(Math.max(step, this.view[0]), this.view[1] - 1);
  }

  /** @type {(event: KeyboardEvent) => void} */
  press(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -this.steps, End: this.steps }[event.key];
    if (move) {
      const from = this.cursor ?? this.view[0];
      this.anchor = event.shiftKey ? (this.anchor ?? from) : null;
      this.point(this.within(this.cursor === null && Math.abs(move) === 1 ? from : from + move));
      event.preventDefault();
    } else if (event.key === "Enter") {
      this.anchor ??= this.cursor;
      this.zoom();
    } else if (event.key === "Escape") {
      this.point(null);
    }
  }

  /** @returns {number[]} The selected steps, from the first to the one after the last. */
  selected() {
    const ends = [this.cursor ?? 0, this.anchor ?? this.cursor ?? 0];
    return [Math.min(...ends), Math.max(...ends) + 1];
  }

  /** @returns {void} */
  zoom() {
    if (this.anchor === null || this.cursor === null) return;
    const [since, until] = this.selected().map((step) => timestamp(this.data.start + step * this.data.step));
    this.point(null);
    this.onZoom(since, until);
  }

  /** @type {(step: number) => string[]} The sentences on the largest pile-ups that reach into a step. */
  pileUpsAt(step) {
    const bands = [...this.plot.querySelectorAll("rect.pile-up")].filter((band) => {
      const [x, width] = ["x", "width"].map((name) => Number(band.getAttribute(name)));
      return x < step + 1 && x + width > step + ROUNDING;
    });
    return bands.slice(0, TOOLTIP_PILE_UPS).map((band) => band.getAttribute("data-words") ?? "");
  }

  /** @type {(step: number | null) => void} */
  point(step) {
    this.cursor = step;
    this.band.hidden = this.tooltip.hidden = step === null;
    if (step === null) {
      this.anchor = null;
      return;
    }
    const [first, end] = this.selected();
    const [left, right] = [first, end].map((at) => ((at - this.view[0]) / (this.view[1] - this.view[0])) * 100);
    Object.assign(this.band.style, { left: `${left}%`, width: `${right - left}%` });

    const { start, step: length, isTimed, layers } = this.data;
    const lines = (end - first > 1 ? [] : layers.filter((layer) => layer.values[step] > 0)).map((layer) => {
      const figure = (isTimed ? seconds : count)(layer.values[step]);
      return element("p", "", element("span", `swatch ${layer.look}`), element("span", "name", layer.name), element("strong", "", figure));
    });
    const pileUps = end - first > 1 ? [] : this.pileUpsAt(step).map((words) => element("p", "pile-up", words));
    this.tooltip.replaceChildren(element("p", "muted", period(start + first * length, start + end * length)), ...lines, ...pileUps);

    // Beside the band, on its roomier side, and over it where the chart is too narrow for that.
    const [room, width] = [this.plot.clientWidth, this.tooltip.offsetWidth];
    const beside = left < 50 ? (right / 100) * room + TOOLTIP_GAP : (left / 100) * room - width - TOOLTIP_GAP;
    const pageEdge = TOOLTIP_GAP - this.plot.getBoundingClientRect().left;
    this.tooltip.style.left = `${Math.max(Math.min(Math.max(beside, 0), room - width), pageEdge)}px`;
  }
}

/** @type {WeakMap<Element, Chart>} */
const enabled = new WeakMap();

/**
 * A chart that is enabled already takes its plot's newest figures.
 * @param {ParentNode} root
 * @param {OnZoom} onZoom
 * @returns {Chart[]}
 */
export function enableCharts(root, onZoom) {
  const plots = /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("[data-chart]"));
  return [...plots].map((plot) => {
    enabled.get(plot)?.renew();
    const chart = enabled.get(plot) ?? new Chart(plot, onZoom);
    enabled.set(plot, chart);
    return chart;
  });
}
