package main

import (
	"fmt"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// plainWarnings shows each of Compose's warnings once, although a run loads the files several times.
type plainWarnings struct{ shown sync.Map }

func (w *plainWarnings) Format(entry *logrus.Entry) ([]byte, error) {
	if _, again := w.shown.LoadOrStore(entry.Message, true); again {
		return nil, nil
	}
	label := entry.Level.String() + ": "
	return fmt.Appendln(nil, label+words.Indent(entry.Message, len(label))), nil
}
