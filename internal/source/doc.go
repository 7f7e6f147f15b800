// Package source finds inputs, and reads their text: from files, archives and
// pipes, and as it grows.
//
// [Find] expands the user's arguments to files. [Probe] makes an [Input] of one: the file as it
// is at that moment, with the first bytes of its text. An input's text is its bytes after
// decompression and conversion to UTF-8, and every offset in the ledger counts bytes of that text.
// An input is plain if its text is just the file's bytes, so that it can be read from any offset.
//
// An input may lie within another. A member is a file in an archive. A table is the records of
// a container, such as a workbook, which package container turns into lines of text.
//
// Files change while they are read, so every read checks that it still has the file that was probed,
// and fails with [ErrChanged] otherwise. A [Look] makes the same check across several files.
package source
