package v1

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/segment"
	"tally/internal/varint"
)

// Version 1 stored totals as runs, which were pages of records in the order of their keys:
//
//	record = shared suffix count state?   shared: how many bytes of the key before it start this one too
//	count  = 2 * the count, plus 1 if a state follows
//	key    = 1 bucket text                a bucket's totals; the bucket has 5 bytes, and bucketBias is added to it
//	       | (2 | 3 | 4) bucket text      sums of several buckets, which are left out here
//	       | 5 text                       the totals of all time
const (
	bucketLevel, allTimeLevel = 1, 5
	datedPrefix               = 6
	bucketBias                = 1 << 39
)

var errCorrupt = fmt.Errorf("totals of version 1: %w", codec.ErrMalformed)

// A converter turns the pages of one job into segments.
type converter struct {
	table   *memtable.Table
	memory  int
	isEmpty bool
}

func newConverter(definition string, memory int) (*converter, error) {
	schema, err := schemaOf(definition)
	if err != nil {
		return nil, err
	}
	return &converter{table: memtable.New(schema), memory: memory, isEmpty: true}, nil
}

// schemaOf does not compile the definition, so that a job keeps its totals even if that fails here.
func schemaOf(definition string) (segment.Schema, error) {
	var stored struct{ Key, Measure []string }
	if err := json.Unmarshal([]byte(definition), &stored); err != nil {
		return segment.Schema{}, err
	}
	schema := segment.Schema{Fields: max(len(stored.Key), 1)}
	for _, spec := range stored.Measure {
		if spec == "count" {
			continue
		}
		m, err := measure.Parse(spec)
		if err != nil {
			return schema, err
		}
		if !slices.ContainsFunc(schema.Measures, func(other measure.Measure) bool { return other.Name == m.Name }) {
			schema.Measures = append(schema.Measures, m)
		}
	}
	return schema, nil
}

// addPage takes a page's records, and emits a segment if they fill the memory.
func (c *converter) addPage(page []byte, emit func(codec.Blocks) error) error {
	var key []byte
	for d := (&varint.Decoder{Rest: page}); len(d.Rest) > 0; {
		shared, suffix, count := d.Unsigned(), d.Bytes(), d.Unsigned()
		var state []byte
		if count&1 == 1 {
			state = d.Bytes()
		}
		if d.Failed || shared > uint64(len(key)) {
			return errCorrupt
		}
		key = append(key[:shared], suffix...)
		if err := c.add(key, int64(count>>1), state); err != nil {
			return err
		}
	}
	if c.table.Size() < c.memory {
		return nil
	}
	return c.finish(emit)
}

func (c *converter) add(key []byte, count int64, state []byte) error {
	switch {
	case len(key) > 0 && key[0] == allTimeLevel:
		c.isEmpty = false
		return c.table.Add(key[1:], count, state)
	case len(key) < datedPrefix:
		return errCorrupt
	case key[0] == bucketLevel:
		c.isEmpty = false
		bucket := int64(key[1])<<32 + int64(binary.BigEndian.Uint32(key[2:])) - bucketBias
		return c.table.AddDated(bucket, key[datedPrefix:], count, state)
	}
	return nil
}

// finish emits the records that are left.
func (c *converter) finish(emit func(codec.Blocks) error) error {
	if c.isEmpty {
		return nil
	}
	c.isEmpty = true
	return emit(c.table.Segment())
}
