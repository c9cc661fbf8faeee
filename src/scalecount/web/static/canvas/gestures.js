// Turns the mouse and fingers into clicks, drags, pans and pinches.

import { distance } from "../geometry.js";

// In pixels of the screen: how far a press may slip and still be a click.
const MOUSE_SLIP = 4;
const FINGER_SLIP = 10;
const DOUBLE_CLICK_MS = 500;

const slipOf = ({ pointerType }) => (pointerType === "touch" ? FINGER_SLIP : MOUSE_SLIP);

export class Gestures {
  #pointers = new Map();
  #press = null;
  #lastClick = null;

  // `editor` has `click`, `doubleClick`, `hover` and `startDrag`, which take a pointer's event.
  // `startDrag` gives `{ move, end, cancel }`, or nothing if the drag is to pan.
  constructor(viewer, editor) {
    Object.assign(this, { viewer, editor });
    const { canvas } = viewer;
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#up(event);
    canvas.onpointerleave = ({ pointerType }) => pointerType === "touch" || editor.hover();
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  // Gives up a drag, and forgets the last click.
  reset() {
    this.#press?.drag?.cancel();
    this.#press = this.#lastClick = null;
  }

  #wheel(event) {
    event.preventDefault();
    const speed = event.deltaMode ? 0.05 : 0.002;
    if (this.viewer.image) {
      this.viewer.zoom(Math.exp(-event.deltaY * speed), this.viewer.pointAt(event));
    }
  }

  #down(event) {
    if (!this.viewer.image) return;
    // A name that is being typed is saved before the press does anything.
    this.viewer.canvas.focus({ preventScroll: true });
    this.viewer.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    if (this.#pointers.size > 1) this.reset();
    else if (event.button === 0) this.#press = { event, isDrag: false, drag: null };
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!this.viewer.image) return;
    if (!before) return this.editor.hover(event);
    const press = this.#press;
    if (press && !press.isDrag) {
      if (distance(event, press.event) < slipOf(event)) return;
      Object.assign(press, { isDrag: true, drag: this.editor.startDrag(press.event) });
    }
    const other = [...this.#pointers.values()].find((each) => each !== before);
    this.#pointers.set(event.pointerId, event);
    if (other) {
      const factor = distance(event, other) / Math.max(1, distance(before, other));
      this.viewer.zoom(factor, this.viewer.pointAt(other));
    } else if (press?.drag) press.drag.move(event);
    else this.viewer.pan(event.x - before.x, event.y - before.y);
  }

  #up(event) {
    this.#pointers.delete(event.pointerId);
    if (event.type === "pointercancel") this.reset();
    const [press, last] = [this.#press, this.#lastClick];
    this.#press = null;
    if (!press) return;
    this.#lastClick = press.isDrag ? null : event;
    const isSoon = last && press.event.timeStamp - last.timeStamp < DOUBLE_CLICK_MS;
    if (press.isDrag) press.drag?.end();
    else if (isSoon && distance(event, last) < slipOf(event)) this.editor.doubleClick(event);
    else this.editor.click(press.event);
  }
}
