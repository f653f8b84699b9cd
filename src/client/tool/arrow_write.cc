/*
 * arrow_write.cc
 *	  Writes batches to Parquet and ORC files, while the caller builds the next one.
 */
#include <cerrno>
#include <cstring>
#include <thread>
#include <unistd.h>

#include <arrow/adapters/orc/adapter.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include "src/client/tool/arrow_error.h"

extern "C"
{
#include "src/client/tool/arrow_write.h"
}

using arrow::Compression;
using arrow::Status;

struct ArrowWriter
{
	std::shared_ptr<arrow::Schema> schema;
	std::shared_ptr<arrow::io::FileOutputStream> file;
	std::unique_ptr<parquet::arrow::FileWriter> parquet;
	std::unique_ptr<arrow::adapters::orc::ORCFileWriter> orc;
	bool limits_group_bytes = false;
	int64_t group_bytes = 0;
	std::thread thread;
	const char *thread_error = nullptr;
};

namespace
{

/* A row group is held in memory, so by default wide rows end it early. */
constexpr int64_t MAX_GROUP_BYTES = int64_t{256} << 20;
constexpr double DEFAULT_FPP = 0.01;

/* ORC keeps a column's dictionary if at most this share of its values are distinct. */
constexpr double DICTIONARY_THRESHOLD = 0.8;

Compression::type
compression_of(const FileLayout &layout)
{
	switch (layout.codec)
	{
		case CODEC_ZSTD:
			return Compression::ZSTD;
		case CODEC_SNAPPY:
			return Compression::SNAPPY;
		case CODEC_LZ4:
			return Compression::LZ4;
		case CODEC_GZIP:
			return Compression::GZIP;
		case CODEC_BROTLI:
			return Compression::BROTLI;
		case CODEC_NONE:
			break;
	}
	return Compression::UNCOMPRESSED;
}

double
fpp_of(const FileLayout &layout)
{
	return layout.bloom_filter_fpp > 0 ? layout.bloom_filter_fpp : DEFAULT_FPP;
}

/* Codecs would clamp it in silence. */
Status
check_level(Compression::type codec, int level)
{
	ARROW_ASSIGN_OR_RAISE(int least, arrow::util::Codec::MinimumCompressionLevel(codec));
	ARROW_ASSIGN_OR_RAISE(int most, arrow::util::Codec::MaximumCompressionLevel(codec));
	if (level < least || level > most)
		return Status::Invalid("compression level must be in range ", least, "..", most);
	return Status::OK();
}

Status
open_parquet(ArrowWriter &writer, const FileLayout &layout)
{
	parquet::WriterProperties::Builder properties;
	parquet::BloomFilterOptions bloom;

	/* Arrow's default pool takes 50 MB more, and time to clear it. */
	properties.memory_pool(arrow::system_memory_pool());
	properties.compression(compression_of(layout));
	properties.enable_store_decimal_as_integer();
	properties.enable_write_page_index();
	properties.enable_page_checksum();
	if (layout.has_level)
	{
		ARROW_RETURN_NOT_OK(check_level(compression_of(layout), layout.level));
		properties.compression_level(layout.level);
	}
	if (layout.row_group_rows > 0)
		properties.max_row_group_length(layout.row_group_rows);
	writer.limits_group_bytes = layout.row_group_rows == 0;
	if (layout.stride > 0)
		properties.max_rows_per_page(layout.stride);

	bloom.fpp = fpp_of(layout);
	for (int i = 0; i < writer.schema->num_fields(); i++)
	{
		if (layout.has_bloom_filter[i])
			properties.enable_bloom_filter(writer.schema->field(i)->name(), bloom);
	}
	return parquet::arrow::FileWriter::Open(*writer.schema, arrow::system_memory_pool(),
											writer.file, properties.build())
		.Value(&writer.parquet);
}

Status
open_orc(ArrowWriter &writer, const FileLayout &layout)
{
	arrow::adapters::orc::WriteOptions options;
	int64_t column_id = 1; /* ORC numbers the row itself, and each list's element too */

	options.compression = compression_of(layout);
	options.dictionary_key_size_threshold = DICTIONARY_THRESHOLD;
	if (layout.stripe_bytes > 0)
		options.stripe_size = layout.stripe_bytes;
	if (layout.stride > 0)
		options.row_index_stride = layout.stride;

	options.bloom_filter_fpp = fpp_of(layout);
	for (int i = 0; i < writer.schema->num_fields(); i++)
	{
		if (layout.has_bloom_filter[i])
			options.bloom_filter_columns.push_back(column_id);
		column_id += 1 + writer.schema->field(i)->type()->num_fields();
	}
	ARROW_ASSIGN_OR_RAISE(writer.orc, arrow::adapters::orc::ORCFileWriter::Open(
										  writer.file.get(), options));

	/* It learns the columns from a batch, and the table may have no rows. */
	ARROW_ASSIGN_OR_RAISE(auto empty, arrow::RecordBatch::MakeEmpty(writer.schema));
	return writer.orc->Write(*empty);
}

Status
open_file(ArrowWriter &writer, int descriptor, ArrowSchema *schema,
		  const FileLayout &layout)
{
	int own_descriptor = dup(descriptor);

	if (own_descriptor < 0)
		return Status::IOError(strerror(errno));
	ARROW_ASSIGN_OR_RAISE(writer.file, arrow::io::FileOutputStream::Open(own_descriptor));
	ARROW_ASSIGN_OR_RAISE(writer.schema, arrow::ImportSchema(schema));
	return layout.format == FORMAT_ORC ? open_orc(writer, layout)
									   : open_parquet(writer, layout);
}

Status
write_batch(ArrowWriter &writer, ArrowArray array, int64_t bytes)
{
	ARROW_ASSIGN_OR_RAISE(auto batch, arrow::ImportRecordBatch(&array, writer.schema));
	if (writer.orc)
		return writer.orc->Write(*batch);

	if (writer.limits_group_bytes && writer.group_bytes >= MAX_GROUP_BYTES)
	{
		ARROW_RETURN_NOT_OK(writer.parquet->NewBufferedRowGroup());
		writer.group_bytes = 0;
	}
	writer.group_bytes += bytes;
	return writer.parquet->WriteRecordBatch(*batch);
}

Status
close_file(ArrowWriter &writer)
{
	ARROW_RETURN_NOT_OK(writer.orc ? writer.orc->Close() : writer.parquet->Close());
	return writer.file->Close();
}

const char *
writer_open(int descriptor, ArrowSchema *schema, const FileLayout *layout,
			ArrowWriter **writer)
{
	return error_of(
		[&]
		{
			*writer = new ArrowWriter;
			return open_file(**writer, descriptor, schema, *layout);
		});
}

const char *
writer_wait(ArrowWriter *writer)
{
	if (writer->thread.joinable())
		writer->thread.join();
	return writer->thread_error;
}

const char *
writer_write(ArrowWriter *writer, ArrowArray *batch, int64_t bytes)
{
	auto work = [writer, array = *batch, bytes] {
		writer->thread_error =
			error_of([&] { return write_batch(*writer, array, bytes); });
	};

	if (const char *error = writer_wait(writer))
		return error;
	batch->release = nullptr;
	return error_of(
		[&]
		{
			writer->thread = std::thread(work);
			return Status::OK();
		});
}

const char *
writer_close(ArrowWriter *writer)
{
	const char *error = writer_wait(writer);

	if (error == nullptr)
		error = error_of([&] { return close_file(*writer); });
	if (error == nullptr)
		delete writer;
	return error;
}

} // namespace

const ArrowWriterMethods arrow_writer_methods = {writer_open, writer_write, writer_wait,
												 writer_close};
