package typed

import (
	"io"
	"maps"
	"reflect"

	"github.com/lockstep/lockstep/internal/core/call"
)

// A File is a file of a multipart body. A model has it, or a pointer to it or a
// slice of them, in a field whose file tag names the part.
type File struct {
	Name, ContentType string
	Size              int64
	Content           io.Reader
}

// storeForm fills the model of a multipart body.
func storeForm(form reflect.Value, body *call.Body) error {
	fields, _ := body.Value.(map[string]any)
	fields = maps.Clone(fields)
	for name := range body.Files {
		delete(fields, name)
	}
	if err := store(form, fields, nil); err != nil {
		return err
	}
	for f, field := range form.Fields() {
		name, isFile := f.Tag.Lookup("file")
		if !isFile {
			continue
		}
		for _, given := range body.Files[name] {
			file := reflect.ValueOf(File{given.Name, given.MediaType, given.Size, given.Open()})
			switch f.Type.Kind() {
			case reflect.Slice:
				field.Set(reflect.Append(field, file.Convert(f.Type.Elem())))
			case reflect.Pointer:
				field.Set(reflect.New(f.Type.Elem()))
				field.Elem().Set(file.Convert(f.Type.Elem()))
			default:
				field.Set(file.Convert(f.Type))
			}
		}
	}
	return nil
}

// filesOf returns the files of a model, by member.
func filesOf(form reflect.Value) map[string][]call.File {
	files := map[string][]call.File{}
	var add func(name string, field reflect.Value)
	add = func(name string, field reflect.Value) {
		switch field = reflect.Indirect(field); field.Kind() {
		case reflect.Slice:
			for i := range field.Len() {
				add(name, field.Index(i))
			}
		case reflect.Struct:
			if f := field.Convert(reflect.TypeFor[File]()).Interface().(File); f.Content != nil {
				open := func() io.Reader { return f.Content }
				files[name] = append(files[name], call.File{Name: f.Name, MediaType: f.ContentType, Open: open})
			}
		}
	}
	for f, field := range form.Fields() {
		if name, isFile := f.Tag.Lookup("file"); isFile {
			add(name, field)
		}
	}
	return files
}
