// SPDX-License-Identifier: GPL-2.0-or-later
// Zoom and search for flame.c's graph. Names are only ever read and written as text.
(() => {
	"use strict";
	const NARROWEST_LABEL_PX = 24;
	const graph = document.getElementById("graph");
	const status = document.getElementById("status");
	const boxes = new Map([...graph.querySelectorAll(".box")].map(element => [element, {
		name: element.querySelector("text").textContent,
		start: Number(element.dataset.start),
		size: Number(element.dataset.size),
		y: element.y.baseVal.value,
	}]));
	const [all] = boxes.values();
	const hint = status.textContent;
	let focus = all, finding = hint;

	function zoom(target) {
		const width = graph.getBoundingClientRect().width;
		focus = target;
		for (const [element, box] of boxes) {
			const start = Math.max(box.start - focus.start, 0) / focus.size;
			const end = Math.min(box.start + box.size - focus.start, focus.size) / focus.size;
			element.classList.toggle("hidden", end <= start);
			element.classList.toggle("caller", box.y < focus.y);
			element.classList.toggle("narrow", (end - start) * width < NARROWEST_LABEL_PX);
			if (end > start) {
				element.setAttribute("x", `${100 * start}%`);
				element.setAttribute("width", `${100 * (end - start)}%`);
			}
		}
	}

	// Boxes are in order of their starts, callers first, so a match within a match counts once.
	function search(text) {
		const wanted = text.toLowerCase();
		let sum = 0, end = 0;
		for (const [element, box] of boxes) {
			const matches = text !== "" && box !== all && box.name.toLowerCase().includes(wanted);
			element.classList.toggle("match", matches);
			if (matches && box.start >= end) {
				sum += box.size;
				end = box.start + box.size;
			}
		}
		finding = text === "" ? hint : `${Number((sum / 1e6).toPrecision(4))} J matches, ` +
			`${(100 * sum / all.size).toFixed(1)}% of all`;
		status.textContent = finding;
	}

	if (!all)
		return;
	const input = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
	input.type = "search";
	input.placeholder = "Search";
	input.setAttribute("aria-label", "Search the names");
	input.addEventListener("input", () => search(input.value));
	document.getElementById("search").append(input);

	graph.addEventListener("click", event => {
		const box = boxes.get(event.target.closest(".box"));
		if (box)
			zoom(box);
	});
	graph.addEventListener("mouseover", event => {
		const title = event.target.closest(".box")?.querySelector("title");
		status.textContent = title?.textContent ?? finding;
	});
	document.addEventListener("keydown", event => {
		if (event.key === "Escape") {
			search(input.value = "");
			zoom(all);
		} else if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
		}
	});
	addEventListener("resize", () => zoom(focus));
	// As an image it keeps its size and runs no script. As a page it fills the window.
	graph.removeAttribute("viewBox");
	graph.setAttribute("width", "100%");
	graph.classList.add("live");
	zoom(all);
})();
