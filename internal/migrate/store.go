package migrate

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	v1 "tally/internal/migrate/v1"
)

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func copyStore(from, to string) error {
	old, err := pebble.Open(from, &pebble.Options{ReadOnly: true, Logger: quiet{pebble.DefaultLogger}})
	if err != nil {
		return err
	}
	defer old.Close()
	db, err := pebble.Open(to, &pebble.Options{FormatMajorVersion: pebble.FormatTableFormatV6, Logger: quiet{pebble.DefaultLogger}})
	if err != nil {
		return err
	}
	defer db.Close()
	iterator, err := old.NewIter(nil)
	if err != nil {
		return err
	}
	for ok := iterator.First(); ok && err == nil; ok = iterator.Next() {
		var value []byte
		if value, err = v1.Upgrade(iterator.Key(), iterator.Value()); err == nil {
			err = db.Set(iterator.Key(), value, pebble.NoSync)
		}
	}
	return errors.Join(err, iterator.Close(), db.Flush())
}
