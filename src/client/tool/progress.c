/*
 * progress.c
 *	  A progress bar on stderr.
 */
#include "postgres_fe.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "common/logging.h"
#include "portability/instr_time.h"

#include "src/client/tool/progress.h"

#define BAR_WIDTH 20
#define TERMINAL_PERIOD 0.1 /* seconds between reports */
#define LOG_PERIOD 1.0

static struct
{
	const char *label;
	bool is_shown;
	bool is_terminal;
	bool is_drawn; /* the cursor is at the end of the bar's line */
	instr_time start;
	double next_report;
} bar;

static double
elapsed_seconds(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_SUBTRACT(now, bar.start);
	return INSTR_TIME_GET_DOUBLE(now);
}

static void
erase(void)
{
	if (bar.is_drawn)
		fputs("\r\033[K", stderr);
	bar.is_drawn = false;
}

/* A line that wraps cannot be erased, so the label gives way. */
static const char *
fit_label(size_t other_width)
{
	const char *label = bar.label;
	struct winsize size;

	if (!bar.is_terminal || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
		size.ws_col == 0)
		return label;
	while (*label &&
		   (strlen(label) + other_width >= size.ws_col || (*label & 0xC0) == 0x80))
		label++;
	return label;
}

static void
draw(int64 rows, double fraction, double seconds)
{
	char gauge[BAR_WIDTH + 16] = "";
	char text[128];

	if (fraction >= 0)
	{
		char cells[BAR_WIDTH + 1] = "";

		fraction = Min(fraction, 1);
		memset(cells, ' ', BAR_WIDTH);
		memset(cells, '#', (size_t) (fraction * BAR_WIDTH));
		snprintf(gauge, sizeof(gauge), " [%s] %3d%%", cells, (int) (fraction * 100));
	}
	snprintf(text, sizeof(text), "%s %lld rows, %.0f rows/s", gauge, (long long) rows,
			 (double) rows / Max(seconds, 1e-3));

	erase();
	fprintf(stderr, "%s%s%s", fit_label(strlen(text)), text, bar.is_terminal ? "" : "\n");
	bar.is_drawn = bar.is_terminal;
}

void
StartProgress(const char *label, bool forced)
{
	bar.label = label;
	bar.is_terminal = isatty(STDERR_FILENO);
	bar.is_shown = forced || bar.is_terminal;
	bar.next_report = 0;
	INSTR_TIME_SET_CURRENT(bar.start);
	pg_logging_set_pre_callback(erase);
}

void
ReportProgress(int64 rows, double fraction)
{
	double seconds = elapsed_seconds();

	if (!bar.is_shown || seconds < bar.next_report)
		return;
	bar.next_report = seconds + (bar.is_terminal ? TERMINAL_PERIOD : LOG_PERIOD);
	draw(rows, fraction, seconds);
}

void
FinishProgress(int64 rows)
{
	if (!bar.is_shown)
		return;
	draw(rows, 1, elapsed_seconds());
	if (bar.is_drawn)
		fputc('\n', stderr);
	bar.is_drawn = false;
}
