#include "output/palette.h"

#include <math.h>

const struct paint_style paint_styles[PAINT_COUNT] = {
	[PAINT_CODE] = { "code", "user code", { 24, 92, 68 }, false },
	[PAINT_INLINED] = { "inlined", "inlined", { 44, 92, 72 }, false },
	[PAINT_KERNEL] = { "kernel", "kernel", { 172, 48, 62 }, false },
	[PAINT_JIT] = { "jit", "JIT", { 96, 52, 66 }, false },
	[PAINT_UNNAMED] = { "unnamed", "no symbol", { 24, 30, 74 }, false },
	[PAINT_CUT] = { "cut", "cut stack", { 352, 80, 80 }, true },
	[PAINT_NOTE] = { "note", "no stack", { 220, 8, 80 }, true },
	[PAINT_ROOT] = { "root", NULL, { 220, 14, 82 }, false },
	[PAINT_BLOCKED] = { "blocked", "blocked", { 212, 82, 74 }, false },
	[PAINT_PREEMPTED] = { "preempted", "preempted", { 280, 62, 77 }, false },
	[PAINT_MORE] = { "more", "more after", { 6, 88, 66 }, false },
	[PAINT_SAME] = { "same", "about the same", { 220, 8, 87 }, false },
	[PAINT_LESS] = { "less", "less after", { 212, 84, 66 }, false },
	[PAINT_GONE] = { "gone", "vanished", { 212, 70, 78 }, true },
};

enum paint paint_of_function(const struct profile_function *function)
{
	if (function->flags & FUNCTION_CUT_MARKER)
		return PAINT_CUT;
	if (function->kind == MODULE_NOTE)
		return PAINT_NOTE;
	if (module_is_kernel(function->kind))
		return PAINT_KERNEL;
	if (function->kind == MODULE_JIT)
		return PAINT_JIT;
	if (function->flags & FUNCTION_INLINED)
		return PAINT_INLINED;
	return function->flags & FUNCTION_UNNAMED ? PAINT_UNNAMED : PAINT_CODE;
}

/* The conversion that CSS defines for hsl(). */
u32 colour_rgb(struct colour colour)
{
	static const double phases[] = { 0, 8, 4 };
	double lightness = colour.lightness / 100;
	double reach = colour.saturation / 100 * fmin(lightness, 1 - lightness);
	u32 rgb = 0;

	for (size_t i = 0; i < ARRAY_COUNT(phases); i++) {
		double at = fmod(phases[i] + colour.hue / 30 + 12, 12);
		double level = lightness - reach * fmax(-1, fmin(fmin(at - 3, 9 - at), 1));

		rgb = rgb << 8 | (u32)lround(255 * level);
	}
	return rgb;
}
