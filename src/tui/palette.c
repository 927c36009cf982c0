#include "tui/palette.h"

enum {
	NONE = DEFAULT_COLOUR,
	BLACK,
	RED,
	GREEN,
	YELLOW,
	BLUE,
	MAGENTA,
	CYAN,
	WHITE,
	INK = 16, /* a black that themes leave alone */
};

struct colours {
	short foreground, background;
};

/* Text keeps the terminal's background, in middle tones that can be read on light and dark. */
static const struct {
	struct colours rich, basic;
	const char *always, *without_colour; /* b: bold, r: reversed, u: underlined */
} styles[STYLE_BOX_USER] = {
	[STYLE_PLAIN] = { { NONE, NONE }, { NONE, NONE }, "", "" },
	[STYLE_DIM] = { { 244, NONE }, { NONE, NONE }, "", "" },
	[STYLE_STRONG] = { { NONE, NONE }, { NONE, NONE }, "b", "" },
	[STYLE_ACCENT] = { { 32, NONE }, { CYAN, NONE }, "b", "" },
	[STYLE_BAR] = { { 252, 238 }, { WHITE, BLUE }, "", "r" },
	[STYLE_TAB] = { { INK, 215 }, { BLACK, WHITE }, "b", "" },
	[STYLE_SELECTED] = { { 231, 25 }, { BLACK, CYAN }, "", "r" },
	[STYLE_WARNING] = { { 172, NONE }, { YELLOW, NONE }, "", "b" },
	[STYLE_MATCH] = { { 170, NONE }, { MAGENTA, NONE }, "b", "u" },
	[STYLE_HOT] = { { 203, NONE }, { RED, NONE }, "b", "" },
	[STYLE_WARM] = { { 172, NONE }, { YELLOW, NONE }, "", "" },
	[STYLE_KERNEL] = { { 37, NONE }, { CYAN, NONE }, "", "" },
	[STYLE_INLINED] = { { 137, NONE }, { NONE, NONE }, "", "" },
	[STYLE_INSTRUCTION] = { { 67, NONE }, { CYAN, NONE }, "", "" },
	[STYLE_JIT] = { { 71, NONE }, { GREEN, NONE }, "", "" },
	[STYLE_BOX_SELECTED] = { { 231, 25 }, { WHITE, BLACK }, "b", "r" },
	[STYLE_BOX_MATCH] = { { INK, 213 }, { BLACK, MAGENTA }, "b", "u" },
	[STYLE_BOX_NOTE] = { { INK, 251 }, { BLACK, WHITE }, "", "" },
	[STYLE_BOX_CUT] = { { 231, 242 }, { RED, WHITE }, "", "" },
};

/* In the order of the styles, from STYLE_BOX_USER on. */
static const struct {
	short rich[SHADES];
	struct colours basic;
} boxes[] = {
	{ { 215, 209, 216, 214 }, { BLACK, RED } },    /* user */
	{ { 80, 79, 116, 73 }, { BLACK, CYAN } },      /* kernel */
	{ { 221, 222, 228, 229 }, { BLACK, YELLOW } }, /* inlined */
	{ { 114, 150, 113, 151 }, { BLACK, GREEN } },  /* JIT */
	{ { 111, 147, 153, 75 }, { WHITE, BLUE } },    /* waiting */
};

static void add_attributes(struct look *look, const char *letters)
{
	look->is_bold |= strchr(letters, 'b') != NULL;
	look->is_reversed |= strchr(letters, 'r') != NULL;
	look->is_underlined |= strchr(letters, 'u') != NULL;
}

struct look palette_look(enum style style, int colours)
{
	struct look look = { .foreground = NONE, .background = NONE };
	struct colours pair;

	if (style < STYLE_BOX_USER) {
		pair = colours >= 256 ? styles[style].rich : styles[style].basic;
		add_attributes(&look, styles[style].always);
		add_attributes(&look, colours < 8 ? styles[style].without_colour : "");
	} else {
		int kind = (style - STYLE_BOX_USER) / SHADES;
		int shade = (style - STYLE_BOX_USER) % SHADES;

		pair = colours >= 256 ? (struct colours){ INK, boxes[kind].rich[shade] }
				      : boxes[kind].basic;
	}
	if (colours >= 8) {
		look.foreground = pair.foreground;
		look.background = pair.background;
	}
	return look;
}
