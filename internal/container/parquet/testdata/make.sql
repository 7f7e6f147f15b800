-- Writes the files here, from this directory: duckdb -f make.sql
set TimeZone = 'UTC';
create table t as select * from (values
  (true, (-128)::tinyint, 1::uinteger, 18446744073709551615::ubigint, 0.1::float, 1e21::double, (-0.05)::decimal(4,2), 12345678.901::decimal(18,3),
   '-1234567890123456789012345678.0123456789'::decimal(38,10), date '1969-12-31', time '23:59:58.5', timestamp '1969-12-31 23:59:59.25',
   timestamptz '2026-03-14 10:00:00+02', timestamp_ns '2026-03-14 10:00:00.000000001', uuid '00112233-4455-6677-8899-aabbccddeeff', e'two\nlines, "quoted"',
   ['a', null, 'b'], [[1, 2], [], null], {'city': 'Oslo', 'zips': [1]}, map {7: 1.50}),
  (null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null),
  (false, 0::tinyint, 4294967295::uinteger, 0::ubigint, 'nan'::float, 2, 99.99, 0::decimal(18,3), 0.5, date '2026-03-14', time '00:00:00', timestamp '2026-03-14 00:00:00',
   timestamptz '1970-01-01 00:00:00+00', timestamp_ns '1970-01-01 00:00:00', null, '',
   [], [[3]], {'city': null, 'zips': []}, map {})
) v(flag, tiny, u32, u64, single, double, d4, d18, d38, day, clock, local, instant, nanos, id, text, tags, grid, place, prices);
copy t to 'snappy.parquet' (compression snappy);
copy t to 'zstd-v2.parquet' (compression zstd, parquet_version v2);
copy (select unnest([4294967295, 0, 3000000000])::uinteger u32) to 'unsigned-v2.parquet' (parquet_version v2);
