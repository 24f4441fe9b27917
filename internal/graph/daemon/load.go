package daemon

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph"
)

// plainLoadBytes is the most that the route /load/ndjson takes.
const plainLoadBytes = 32 << 20

func loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE --graph ID",
		Short: "Load NDJSON of any size into a served graph, as one commit; - is standard input",
		Args:  cobra.ExactArgs(1),
	}
	mode := cmd.Flags().String("mode", "append", "append, merge, upsert or overwrite")
	from := cmd.Flags().String("from", "", "create --branch from this `branch` if it is missing")
	return clientCommand(cmd, func(c client, args []string) (*http.Response, error) {
		file, size, err := openInput(args[0])
		if err != nil {
			return nil, err
		}
		// Only its start can tell whether a pipe needs the route for large loads.
		start, err := io.ReadAll(io.LimitReader(file, plainLoadBytes+1))
		if err != nil {
			return nil, err
		}
		whole := io.MultiReader(bytes.NewReader(start), file)
		data := &sending{Reader: whole, log: cmd.ErrOrStderr(), size: size, shown: time.Now()}
		params := gen.LoadBulkParams{Mode: gen.LoadMode(*mode), Branch: c.branch, From: given(cmd, "from", from)}
		const ndjson = "application/x-ndjson"
		if len(start) > plainLoadBytes {
			return c.LoadBulkWithBody(cmd.Context(), c.graph, &params, ndjson, data, upload(size))
		}
		plain := gen.LoadNdjsonParams(params)
		return c.LoadNdjsonWithBody(cmd.Context(), c.graph, &plain, ndjson, data, upload(int64(len(start))))
	})
}

// openInput opens a file, or for - standard input, until the command ends. The size of a pipe is -1.
func openInput(path string) (file *os.File, size int64, err error) {
	if path == "-" {
		return os.Stdin, -1, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if size = info.Size(); !info.Mode().IsRegular() {
		size = -1
	}
	file, err = os.Open(path)
	return file, size, err
}

// upload gives a request's body its size, and holds it back until the server would take it.
func upload(size int64) gen.RequestEditorFn {
	return func(_ context.Context, req *http.Request) error {
		req.ContentLength = size
		req.Header.Set("Expect", "100-continue")
		return nil
	}
}

// sending reports each second how much of a body has gone.
type sending struct {
	io.Reader
	log        io.Writer
	sent, size int64
	shown      time.Time
}

func (s *sending) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if s.sent += int64(n); time.Since(s.shown) > time.Second {
		s.shown = time.Now()
		report(s.log, "sent", s.sent, s.size)
	}
	return n, err
}

func report(log io.Writer, verb string, done, size int64) {
	if size <= 0 {
		fmt.Fprintf(log, "%s %d MiB\n", verb, done>>20)
	} else {
		fmt.Fprintf(log, "%s %d of %d MiB (%d%%)\n", verb, done>>20, size>>20, 100*done/size)
	}
}

// followLoad prints the events of a large load.
func followLoad(cmd *cobra.Command, answer io.Reader) error {
	lines, event := bufio.NewScanner(answer), ""
	lines.Buffer(nil, maxAnswerBytes)
	for lines.Scan() {
		switch field, text, _ := strings.Cut(lines.Text(), ": "); {
		case field == "event":
			event = text
		case field != "data":
		case event == "loaded":
			_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
			return err
		case event == "refused":
			return errors.New(reason([]byte(text)))
		default:
			var progress graph.LoadProgress
			if json.Unmarshal([]byte(text), &progress) == nil {
				report(cmd.ErrOrStderr(), "loaded", progress.ReadBytes, progress.TotalBytes)
			}
		}
	}
	return fmt.Errorf("the answer broke off, so read the branch's commits to learn whether the load landed: %w",
		cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}
