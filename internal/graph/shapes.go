package graph

import (
	"context"

	"github.com/oapi-codegen/nullable"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// The store spells an absent value as the zero value, and the generated types
// spell it as nil. These functions go between the two.

func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func orMain(branch *string) string {
	if branch == nil {
		return store.Main
	}
	return *branch
}

func orNull[T any](p *T) nullable.Nullable[T] {
	if p == nil {
		return nullable.NewNullNullable[T]()
	}
	return nullable.NewNullableWithValue(*p)
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func actorOf(ctx context.Context) *string { return optional(api.CallerOf(ctx).Actor) }

func writeTo(ctx context.Context, branch string) store.WriteOptions {
	return store.WriteOptions{Branch: branch, Actor: api.CallerOf(ctx).Actor}
}

func filterOf(kinds *[]gen.EntityKind, types *[]string, ops *[]gen.Op) store.Filter {
	return store.Filter{Kinds: orZero(kinds), Types: orZero(types), Ops: orZero(ops)}
}

func pageOf(ctx context.Context, limit *int, token *string) store.Page {
	return store.Page{Limit: limit, Token: orZero(token), Bytes: pageBytes(ctx)}
}

// pageBytes is zero for a route, which gets the store's default. A tool's result holds
// a page twice, once as text in which escapes may double it, and needs room around that.
func pageBytes(ctx context.Context) int { return api.ResultLimit(ctx) / 4 }
