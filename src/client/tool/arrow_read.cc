/*
 * arrow_read.cc
 *	  Reads Parquet and ORC files as streams of small batches.
 */
#include <algorithm>

#include <arrow/adapters/orc/adapter.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "src/client/tool/arrow_error.h"

extern "C"
{
#include "src/client/tool/arrow_read.h"
}

using arrow::Status;
using Input = std::shared_ptr<arrow::io::RandomAccessFile>;

namespace
{

/* The server waits while a batch is decoded, unless the socket holds enough rows. */
constexpr int64_t MAX_BATCH_ROWS = 512;
constexpr int64_t MAX_BATCH_BYTES = 1 << 20;
constexpr int64_t COLUMN_BUFFER_BYTES = 64 << 10;

int64_t
batch_rows(int64_t rows, int64_t bytes)
{
	if (rows <= 0)
		return MAX_BATCH_ROWS;
	return std::clamp<int64_t>(MAX_BATCH_BYTES / std::max<int64_t>(bytes / rows, 1), 1,
							   MAX_BATCH_ROWS);
}

/* Keeps the file's reader alive, lets no exception reach C, and distrusts the file. */
struct Batches : arrow::RecordBatchReader
{
	std::shared_ptr<void> file_reader;
	std::shared_ptr<arrow::RecordBatchReader> reader;

	std::shared_ptr<arrow::Schema>
	schema() const override
	{
		return reader->schema();
	}

	Status
	ReadNext(std::shared_ptr<arrow::RecordBatch> *batch) override
	{
		return status_of(
			[&]
			{
				ARROW_RETURN_NOT_OK(reader->ReadNext(batch));
				return *batch ? (*batch)->Validate() : Status::OK();
			});
	}
};

Status
open_parquet(const Input &input, ArrowFile &file, bool coarse)
{
	auto batches = std::make_shared<Batches>();
	parquet::arrow::FileReaderBuilder builder;
	parquet::ReaderProperties properties;
	parquet::ArrowReaderProperties arrow_properties(false);
	int64_t rows = MAX_BATCH_ROWS;

	/* Otherwise whole row groups are read into memory. */
	properties.enable_buffered_stream();
	properties.set_buffer_size(COLUMN_BUFFER_BYTES);
	arrow_properties.set_pre_buffer(false);

	properties.set_page_checksum_verification(true);
	ARROW_RETURN_NOT_OK(builder.Open(input, properties));
	auto metadata = builder.raw_reader()->metadata();
	for (int i = 0; i < metadata->num_row_groups(); i++)
	{
		auto group = metadata->RowGroup(i);

		rows = std::min(rows, batch_rows(group->num_rows(), group->total_byte_size()));
	}
	arrow_properties.set_batch_size(rows);
	arrow_properties.set_arrow_extensions_enabled(true);
	if (coarse)
		arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MILLI);

	ARROW_ASSIGN_OR_RAISE(auto reader, builder.properties(arrow_properties)->Build());
	ARROW_ASSIGN_OR_RAISE(batches->reader, reader->GetRecordBatchReader());
	batches->file_reader = std::move(reader);
	file.row_count = metadata->num_rows();
	ARROW_RETURN_NOT_OK(arrow::ExportRecordBatchReader(
		batches, coarse ? &file.coarse_batches : &file.batches));

	for (int i = 0; !coarse && i < metadata->num_columns(); i++)
	{
		if (metadata->schema()->Column(i)->physical_type() == parquet::Type::INT96)
			return open_parquet(input, file, true);
	}
	return Status::OK();
}

Status
open_orc(const Input &input, ArrowFile &file)
{
	auto batches = std::make_shared<Batches>();

	ARROW_ASSIGN_OR_RAISE(auto reader, arrow::adapters::orc::ORCFileReader::Open(
										   input, arrow::default_memory_pool()));
	file.row_count = reader->NumberOfRows();
	ARROW_ASSIGN_OR_RAISE(
		batches->reader, reader->GetRecordBatchReader(
							 batch_rows(file.row_count, reader->GetContentLength()), {}));
	batches->file_reader = std::move(reader);
	return arrow::ExportRecordBatchReader(batches, &file.batches);
}

} // namespace

const char *
OpenArrowFile(const char *path, FileFormat format, ArrowFile *file)
{
	return error_of(
		[&]
		{
			ARROW_ASSIGN_OR_RAISE(Input input, arrow::io::ReadableFile::Open(path));
			return format == FORMAT_ORC ? open_orc(input, *file)
										: open_parquet(input, *file, false);
		});
}
