package logging

import (
	"bytes"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestALineIsWhatTheLoggerWouldWrite(t *testing.T) {
	attrs := []slog.Attr{slog.String("actor", "a \"b\"\n{"), slog.GroupAttrs("context", slog.String("x", "é"))}
	for _, format := range []string{"text", "json"} {
		for _, level := range []string{"info", "warn"} {
			synctest.Test(t, func(t *testing.T) {
				var got, derived, want bytes.Buffer
				open := func(w io.Writer) *slog.Logger {
					logger, _, _ := New(w, level, format)
					return logger
				}
				line, plain := Line(open(&got), "a decision", attrs...), open(&want)
				derivedLine := Line(slog.New(struct{ slog.Handler }{open(&derived).Handler()}), "a decision", attrs...)
				for _, wait := range []time.Duration{time.Second, 120 * time.Millisecond, 999_999_999, 36 * time.Hour} {
					time.Sleep(wait)
					line(t.Context())
					derivedLine(t.Context())
					plain.LogAttrs(t.Context(), slog.LevelInfo, "a decision", attrs...)
				}
				silent := want.Len() == 0
				if got.String() != want.String() || derived.String() != want.String() || silent != (level == "warn") {
					t.Errorf("%s at %s: got\n%sand\n%swant\n%s", format, level, &got, &derived, &want)
				}
			})
		}
	}
}

func BenchmarkLine(b *testing.B) {
	ours, _, _ := New(io.Discard, "info", "text")
	another := slog.New(ours.Handler().(*handler).Handler)
	for name, logger := range map[string]*slog.Logger{"ours": ours, "another": another} {
		b.Run(name, func(b *testing.B) {
			line := Line(logger, "policy decision", slog.String("actor", "agent"), slog.String("action", "read"))
			for b.Loop() {
				line(b.Context())
			}
		})
	}
}
