/* Measurement Sets, through casacore, which has no C interface. No exception leaves this file. */
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/RefRows.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableRecord.h>

#include "radio/imaging/reader.h"

using namespace casacore;

namespace
{

struct measurement_set {
    Table table;
    String column;
};

template <typename Work> ta_status guarded(ta_error *err, Work work)
{
    try {
        work();
        return TA_OK;
    } catch (const std::bad_alloc &) {
        return ta_fail(err, TA_ERR_MEMORY, "out of memory");
    } catch (const std::exception &failure) {
        return ta_fail(err, TA_ERR_FORMAT, "not a readable Measurement Set: %s", failure.what());
    }
}

void require(bool condition, const std::string &otherwise)
{
    if (!condition)
        throw std::runtime_error(otherwise);
}

template <typename T> T *allocate(ta_vis_reader *reader, size_t count, size_t limit, const char *what)
{
    require(count <= limit, "it has more than " + std::to_string(limit) + " " + what);
    T *items = TA_ARENA_NEW(&reader->arena, T, count, nullptr);
    return items ? items : throw std::bad_alloc();
}

template <typename T> Array<T> cell(const Table &table, const char *column, rownr_t row)
{
    require(row < table.nrow(), std::string("a row of ") + column + " is missing");
    return ArrayColumn<T>(table, column)(row);
}

template <typename T>
Array<T> cells(const Table &table, const String &column, const RefRows &rows, const IPosition &shape)
{
    Array<T> values = ArrayColumn<T>(table, column).getColumnCells(rows);
    require(values.shape().isEqual(shape), "the shape of " + column + " is not that of its spectral window");
    return values;
}

ta_sky_frame frame_of(const Table &fields, rownr_t row)
{
    const TableRecord &info = TableColumn(fields, "PHASE_DIR").keywordSet().asRecord("MEASINFO");
    String name = info.isDefined("Ref") ? info.asString("Ref") : "J2000";
    if (info.isDefined("TabRefCodes")) {
        const uInt code = ScalarColumn<Int>(fields, info.asString("VarRefCol"))(row);
        const Vector<uInt> codes = info.toArrayuInt("TabRefCodes");
        const Vector<String> names = info.asArrayString("TabRefTypes");
        for (size_t i = 0; i < codes.size() && i < names.size(); i++)
            name = codes[i] == code ? names[i] : name;
    }
    return name == "J2000"   ? TA_FRAME_J2000
           : name == "ICRS"  ? TA_FRAME_ICRS
           : name == "B1950" ? TA_FRAME_B1950
                             : TA_FRAME_OTHER;
}

void read_fields(ta_vis_reader *reader, const Table &fields)
{
    reader->fields = allocate<ta_file_field>(reader, fields.nrow(), TA_MAX_FIELDS, "fields");
    for (int row = 0; row < (int)fields.nrow(); row++) {
        const Array<Double> centre = cell<Double>(fields, "PHASE_DIR", row);
        require(centre.size() >= 2, "a field has no PHASE_DIR");
        ta_file_field &field = reader->fields[reader->field_count++];
        field = {row, {"", centre.data()[0], centre.data()[1], frame_of(fields, row)}};
        snprintf(field.field.name, sizeof field.field.name, "%s",
                 ScalarColumn<String>(fields, "NAME")(row).c_str());
    }
}

/* As FITS names casacore's frames. */
const char *spectral_frame_of(const Table &windows, rownr_t row)
{
    static const char names[][9] = {"SOURCE",   "LSRK",     "LSRD",     "BARYCENT", "GEOCENTR",
                                    "TOPOCENT", "GALACTOC", "LOCALGRP", "CMBDIPOL"};
    const Int code =
        windows.tableDesc().isColumn("MEAS_FREQ_REF") ? ScalarColumn<Int>(windows, "MEAS_FREQ_REF")(row) : -1;
    return (size_t)code < TA_COUNT_OF(names) ? names[code] : "";
}

void read_telescope(ta_vis_reader *reader, const TableRecord &tables)
{
    const Table observations = tables.isDefined("OBSERVATION") ? tables.asTable("OBSERVATION") : Table();
    if (!observations.isNull() && observations.nrow() > 0)
        snprintf(reader->telescope, sizeof reader->telescope, "%s",
                 ScalarColumn<String>(observations, "TELESCOPE_NAME")(0).c_str());
}

void read_bands(ta_vis_reader *reader, const TableRecord &tables)
{
    static const int fits_codes[] = {0, 1, 2, 3, 4, -1, -3, -4, -2, -5, -7, -8, -6};
    const Table setups = tables.asTable("DATA_DESCRIPTION"), windows = tables.asTable("SPECTRAL_WINDOW");
    const Table polarisations = tables.asTable("POLARIZATION");
    reader->bands = allocate<ta_file_band>(reader, setups.nrow(), TA_MAX_FIELDS, "spectral windows");
    for (int row = 0; row < (int)setups.nrow(); row++) {
        const Int window = ScalarColumn<Int>(setups, "SPECTRAL_WINDOW_ID")(row);
        const Array<Double> centres = cell<Double>(windows, "CHAN_FREQ", window);
        const Array<Double> widths = cell<Double>(windows, "CHAN_WIDTH", window);
        const Array<Int> types =
            cell<Int>(polarisations, "CORR_TYPE", ScalarColumn<Int>(setups, "POLARIZATION_ID")(row));
        require(!centres.empty() && !widths.empty() && types.size() <= TA_MAX_PRODUCTS,
                "a spectral window has no channels, or too many polarisations");
        double *frequencies = allocate<double>(reader, centres.size(), TA_MAX_WINDOW_CHANNELS, "channels");
        std::copy(centres.begin(), centres.end(), frequencies);
        ta_file_band &band = reader->bands[reader->band_count++];
        band = {row, 0, {(int)centres.size(), frequencies, std::fabs(widths.data()[0])}, 0, {}, ""};
        snprintf(band.spectral_frame, sizeof band.spectral_frame, "%s", spectral_frame_of(windows, window));
        for (const Int type : types)
            band.products[band.product_count++] =
                (size_t)type < TA_COUNT_OF(fits_codes) ? fits_codes[type] : 0;
    }
}

ta_status identify(ta_vis_reader *reader, uint64_t first, size_t count, int (*ids)[2], ta_error *err)
{
    return guarded(err, [&] {
        const Table &table = static_cast<measurement_set *>(reader->state)->table;
        for (int k = 0; k < 2; k++) {
            const Vector<Int> values = ScalarColumn<Int>(table, k ? "DATA_DESC_ID" : "FIELD_ID")
                                           .getColumnCells(RefRows(first, first + count - 1));
            for (size_t i = 0; i < count; i++)
                ids[i][k] = values[i];
        }
    });
}

void read_rows(const measurement_set &set, const ta_row_request &request)
{
    const Table &table = set.table;
    const ssize_t count = request.count, channels = request.band->window.channels;
    const ssize_t products = request.band->product_count;
    const RefRows rows(Vector<rownr_t>(std::vector<rownr_t>(request.rows, request.rows + count)), false,
                       true);
    const IPosition cube{products, channels, count};
    const bool spectral = table.tableDesc().isColumn("WEIGHT_SPECTRUM") &&
                          TableColumn(table, "WEIGHT_SPECTRUM").hasContent(request.rows[0]);
    const Array<Float> weights = spectral ? cells<Float>(table, "WEIGHT_SPECTRUM", rows, cube)
                                          : cells<Float>(table, "WEIGHT", rows, IPosition{products, count});
    const Array<Complex> values = cells<Complex>(table, set.column, rows, cube);
    const Array<Bool> flags = cells<Bool>(table, "FLAG", rows, cube);
    const Array<Double> uvw = cells<Double>(table, "UVW", rows, IPosition{3, count});
    const Vector<Bool> row_flags = ScalarColumn<Bool>(table, "FLAG_ROW").getColumnCells(rows);
    const Vector<Int> first = ScalarColumn<Int>(table, "ANTENNA1").getColumnCells(rows);
    const Vector<Int> second = ScalarColumn<Int>(table, "ANTENNA2").getColumnCells(rows);
    if (request.start_mjd && table.tableDesc().isColumn("TIME"))
        for (const Double seconds : ScalarColumn<Double>(table, "TIME").getColumnCells(rows))
            ta_keep_earlier(request.start_mjd, seconds / 86400);
    std::copy_n(uvw.data(), 3 * count, request.uvw);
    ta_vis_sample *sample = request.samples;
    for (ssize_t row = 0; row < count; row++) {
        request.is_auto[row] = first[row] == second[row];
        for (ssize_t channel = 0; channel < channels; channel++)
            for (const int hand : request.hands) {
                const ssize_t at = (row * channels + channel) * products + hand;
                const float weight = weights.data()[spectral ? at : row * products + hand];
                *sample++ = {values.data()[at].real(), values.data()[at].imag(),
                             flags.data()[at] || row_flags[row] ? -std::fabs(weight) : weight};
            }
    }
}

} // namespace

ta_status ta_measurement_set_open(ta_vis_reader *reader, const char *path, const char *column, ta_error *err)
{
    reader->identify = identify;
    reader->read = [](ta_vis_reader *self, const ta_row_request *request, ta_error *failure) {
        return guarded(failure, [&] { read_rows(*static_cast<measurement_set *>(self->state), *request); });
    };
    reader->close = [](void *state) { delete static_cast<measurement_set *>(state); };
    return guarded(err, [&] {
        auto *set = new measurement_set{Table(path, TableLock(TableLock::AutoNoReadLocking)), ""};
        reader->state = set;
        const bool corrected = !column && set->table.tableDesc().isColumn("CORRECTED_DATA");
        reader->remark = corrected ? "reading CORRECTED_DATA" : nullptr;
        set->column = column ? column : corrected ? "CORRECTED_DATA" : "DATA";
        require(set->table.tableDesc().isColumn(set->column), "it has no column " + set->column);
        reader->rows = set->table.nrow();
        read_fields(reader, set->table.keywordSet().asTable("FIELD"));
        read_bands(reader, set->table.keywordSet());
        read_telescope(reader, set->table.keywordSet());
    });
}
