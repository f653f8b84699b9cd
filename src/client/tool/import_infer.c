/*
 * import_infer.c
 *	  Infers a column's type from its values in CSV.
 *
 * Only plain spellings count. Whatever might lose something, such as 007 or +7999, is
 *text.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/import_infer.h"

#define MAX_TYPED_LENGTH 100
#define MAX_SECOND_DIGITS 6
#define MAX_EXPONENT_DIGITS 3

static int
count_digits(const char *p)
{
	int count = 0;

	while (p[count] >= '0' && p[count] <= '9')
		count++;
	return count;
}

/* Moves past the pattern, in which 9 is any digit, if the text goes on with it. */
static bool
accept_pattern(const char **cursor, const char *pattern)
{
	const char *p = *cursor;

	for (; *pattern; pattern++, p++)
	{
		if (*pattern == '9' ? *p < '0' || *p > '9' : *p != *pattern)
			return false;
	}
	*cursor = p;
	return true;
}

/* Moves past 1 to "most" digits, if that is how many there are. */
static bool
accept_digits(const char **cursor, int most)
{
	int count = count_digits(*cursor);

	*cursor += count;
	return count > 0 && count <= most;
}

static InferredType
classify_number(const char *text, const char *point)
{
	const char *p = text + (*text == '-');

	if (accept_pattern(&p, "09") || !accept_digits(&p, MAX_TYPED_LENGTH))
		return INFERRED_TEXT;
	if (*p == '\0')
	{
		errno = 0;
		(void) strtoi64(text, NULL, 10);
		return errno == 0 ? INFERRED_BIGINT : INFERRED_NUMERIC;
	}
	if (accept_pattern(&p, point) && !accept_digits(&p, MAX_TYPED_LENGTH))
		return INFERRED_TEXT;

	/* Without a sign, 12e3 is as likely a code. */
	if ((*p == 'e' || *p == 'E') && (p[1] == '+' || p[1] == '-'))
	{
		p += 2;
		if (!accept_digits(&p, MAX_EXPONENT_DIGITS))
			return INFERRED_TEXT;
	}
	return *p == '\0' ? INFERRED_NUMERIC : INFERRED_TEXT;
}

static bool
accept_date(const char **cursor, const ImportOptions *options)
{
	const char *p = *cursor;
	char separator[2] = "";

	if (accept_pattern(cursor, "9999-99-99"))
		return true;
	if (options->date_order == NULL || !accept_digits(&p, 4) || *p == '\0' ||
		strchr("/.-", *p) == NULL)
		return false;
	*separator = *p++;
	if (!accept_digits(&p, 2) || !accept_pattern(&p, separator) || !accept_digits(&p, 4))
		return false;
	*cursor = p;
	return true;
}

/* What follows a date. */
static InferredType
classify_time(const char *p)
{
	if (*p == '\0')
		return INFERRED_DATE;
	if (!accept_pattern(&p, " 99:99") && !accept_pattern(&p, "T99:99"))
		return INFERRED_TEXT;
	if (accept_pattern(&p, ":99") && accept_pattern(&p, ".") &&
		!accept_digits(&p, MAX_SECOND_DIGITS))
		return INFERRED_TEXT;
	if (*p == '\0')
		return INFERRED_TIMESTAMP;
	if (accept_pattern(&p, "+99") || accept_pattern(&p, "-99"))
		(void) (accept_pattern(&p, ":99") || accept_pattern(&p, "99"));
	else
		accept_pattern(&p, "Z");
	return *p == '\0' ? INFERRED_TIMESTAMPTZ : INFERRED_TEXT;
}

static InferredType
classify(Text value, const ImportOptions *options)
{
	char text[MAX_TYPED_LENGTH + 1];
	const char *p = text;

	if (value.length > MAX_TYPED_LENGTH)
		return INFERRED_TEXT;
	memcpy(text, value.data, value.length);
	text[value.length] = '\0';

	if (accept_date(&p, options))
		return classify_time(p);
	if (pg_strcasecmp(text, "true") == 0 || pg_strcasecmp(text, "false") == 0 ||
		TextEquals(value, "t") || TextEquals(value, "f"))
		return INFERRED_BOOLEAN;
	return classify_number(text, options->has_decimal_comma ? "," : ".");
}

static bool
has_digits_and_no_letters(Text value)
{
	bool has_digit = false;

	for (int i = 0; i < value.length; i++)
	{
		if (isalpha((unsigned char) value.data[i]) || IS_HIGHBIT_SET(value.data[i]))
			return false;
		has_digit |= isdigit((unsigned char) value.data[i]) != 0;
	}
	return has_digit;
}

void
WidenInference(Inference *inference, Text value, const ImportOptions *options)
{
	InferredType found, narrower, wider;

	if (value.data == NULL || (inference->cause && inference->looks_typed))
		return;
	found = classify(value, options);
	narrower = Min(inference->type, found);
	wider = Max(inference->type, found);
	if (narrower == INFERRED_NOTHING || narrower == wider ||
		(narrower == INFERRED_BIGINT && wider == INFERRED_NUMERIC) ||
		(narrower == INFERRED_DATE && wider == INFERRED_TIMESTAMP))
		inference->type = wider;
	else
		inference->type = INFERRED_TEXT;

	if (inference->type == INFERRED_TEXT && inference->cause == NULL)
	{
		inference->cause = pnstrdup(value.data, ShownLength(value));
		inference->looks_typed |= has_digits_and_no_letters(value);
	}
	inference->looks_typed |= found > INFERRED_BOOLEAN && found < INFERRED_TEXT;
}

const char *
ConcludeInference(const Inference *inference, const char *column)
{
	static const char *const names[] = {
		[INFERRED_NOTHING] = "text",
		[INFERRED_BOOLEAN] = "boolean",
		[INFERRED_BIGINT] = "bigint",
		[INFERRED_NUMERIC] = "numeric",
		[INFERRED_DATE] = "date",
		[INFERRED_TIMESTAMP] = "timestamp",
		[INFERRED_TIMESTAMPTZ] = "timestamptz",
		[INFERRED_TEXT] = "text",
	};

	if (inference->cause && inference->looks_typed)
	{
		pg_log_warning("column \"%s\" is of type text, because of the value \"%s\"",
					   column, inference->cause);
		pg_log_warning_hint(
			"For another type, use --null, --decimal-comma or --date-order, or create the table first.");
	}
	return names[inference->type];
}
