// A page may give any global name to something of its own, so the driver keeps the originals that it uses.
const {
  AbortController, Array, Boolean, DOMException, Element, Error, Event, HTMLElement, Map, Math, MouseEvent, Number, Object, Promise,
  ReferenceError, Set, String, TypeError, URL, URLSearchParams, performance,
} = window;
const getComputedStyle = window.getComputedStyle.bind(window);
const globalEval = window.eval;
const innerHeight = window.innerHeight;
