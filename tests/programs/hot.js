// Spends its time in one generated function, called from another.
"use strict";

function mix(value) {
	for (let i = 0; i < 100000; i++) {
		value = (value * 31 + i) | 0;
	}
	return value;
}

function drive(milliseconds) {
	let value = 1;
	while (process.cpuUsage().user < milliseconds * 1000) {
		value = mix(value);
	}
	return value;
}

drive(600);
