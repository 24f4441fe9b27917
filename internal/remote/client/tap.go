package client

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A tap is a transport that hands a request's sender the very bytes of its
// result. The SDK's own types round the numbers in schemas, and drop the members
// that they do not know.
type tap struct {
	open func(*tap) mcp.Transport
	mcp.Connection
	// waiting maps the id of each request in flight to the func that takes its result.
	waiting sync.Map
	// version is the protocol version that initialize settled. The SDK tells
	// it only to a connection of its own, which the tap hides.
	version atomic.Value
}

// emptyCursor starts a stand-in for the cursor "", which the SDK would leave out.
// It caches pages by cursor, so each stand-in ends differently.
const emptyCursor = "lockstep:empty:"

type receiverKey struct{}

type receiver func(jsontext.Value)

// capture runs one request of the SDK's and returns its result, even one that
// the SDK could not decode.
func capture(ctx context.Context, request func(context.Context) error) (jsontext.Value, error) {
	var result atomic.Pointer[jsontext.Value]
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := request(context.WithValue(ctx, receiverKey{}, receiver(func(v jsontext.Value) { result.Store(&v) })))
	if v := result.Load(); v != nil && (err == nil || ctx.Err() == nil && !answered(err)) {
		return *v, nil
	}
	if err == nil {
		err = errors.New("the server sent no result")
	}
	return nil, err
}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.open(t).Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, msg jsonrpc.Message) error {
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		receive, _ := ctx.Value(receiverKey{}).(receiver)
		if req.Method == "initialize" {
			receive = func(hello jsontext.Value) { t.version.Store(jsonval.String(hello, "protocolVersion")) }
		}
		cursor := jsonval.Get(req.Params, "cursor")
		if bytes.HasPrefix(jsonval.Unquote(cursor), []byte(emptyCursor)) {
			req.Params = bytes.Replace(req.Params, cursor, []byte(`""`), 1)
		}
		if receive != nil {
			t.waiting.Store(req.ID, receive)
			context.AfterFunc(ctx, func() { t.waiting.Delete(req.ID) })
		}
	}
	return t.Connection.Write(ctx, msg)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := t.Connection.Read(ctx)
	if resp, ok := msg.(*jsonrpc.Response); ok && resp.Error == nil {
		if receive, ok := t.waiting.LoadAndDelete(resp.ID); ok {
			receive.(receiver)(jsontext.Value(resp.Result))
		}
	}
	return msg, err
}
