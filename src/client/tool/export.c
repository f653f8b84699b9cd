/*
 * export.c
 *	  The subcommand "export": streams a table into a file.
 */
#include "postgres_fe.h"

#include "fe_utils/cancel.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/export.h"
#include "src/client/tool/export_options.h"
#include "src/client/tool/export_sink.h"
#include "src/client/tool/output_file.h"
#include "src/client/tool/progress.h"

#define ROWS_BETWEEN_REPORTS 256

/* The total is an estimate, so the bar stops short of its end. */
#define MAX_FRACTION 0.99

static ExportSink *
open_sink(ExportOptions *options, ExportSource *source)
{
	int descriptor = BeginOutputFile(options->path);

	if (options->layout.format == FORMAT_CSV)
		return OpenCsvSink(descriptor, options->path);
	options->layout.has_bloom_filter =
		ChooseSourceColumns(source, options->bloom_filter_columns);
	return OpenArrowSink(descriptor, options->path, source, &options->layout,
						 ChooseSourceColumns(source, options->text_columns));
}

static void
copy_rows(const ExportSource *source, ExportSink *sink)
{
	PGresult *result = NULL;
	char *data;
	int length = 0;

	while (!CancelRequested && (length = PQgetCopyData(source->conn, &data, false)) > 0)
	{
		sink->put(sink, data, length);
		PQfreemem(data);
		if (sink->row_count % ROWS_BETWEEN_REPORTS == 0)
			ReportProgress(sink->row_count,
						   Min(sink->row_count / source->estimated_rows, MAX_FRACTION));
	}

	if (length < 0)
		result = PQgetResult(source->conn);
	if (PQresultStatus(result) != PGRES_COMMAND_OK)
	{
		if (sink->abandon)
			sink->abandon(sink);
		CheckForInterrupt();
		ExitWithServerError(source->conn, result);
	}
	PQclear(result);
}

int
ExportMain(int argc, char **argv)
{
	ExportOptions options;
	ExportSource source;
	ExportSink *sink;

	ParseExportOptions(argc, argv, &options);
	OpenSource(&source, Connect(&options.connection), options.table, options.at);
	sink = open_sink(&options, &source);

	StartSourceCopy(&source, sink->copy_options);
	StartProgress(options.path, options.shows_progress);
	copy_rows(&source, sink);
	sink->finish(sink);
	RunCommand(source.conn, "COMMIT");
	CommitOutputFile();
	FinishProgress(sink->row_count);

	printf("exported %lld %s of %s to %s\n", (long long) sink->row_count,
		   sink->row_count == 1 ? "row" : "rows", source.table.qualified, options.path);
	PQfinish(source.conn);
	return 0;
}
