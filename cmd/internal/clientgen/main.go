// Clientgen writes the requests of the Python and TypeScript clients, from the
// service's operations. Run it from the top of the checkout.
package main

import (
	_ "embed"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/service"
)

//go:embed clients.tmpl
var templates string

// files gives the template of each generated file.
var files = map[string]string{
	"clients/python/src/foldlog/_requests.py": "python",
	"clients/typescript/src/requests.ts":      "typescript",
}

func main() {
	for path, language := range files {
		text, err := generate(language)
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o666)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func generate(language string) (string, error) {
	var text strings.Builder
	funcs := template.FuncMap{"snake": snake, "camel": camel, "pascal": pascal}
	err := template.Must(template.New("").Funcs(funcs).Parse(templates)).ExecuteTemplate(&text, language, requests())
	return text.String(), err
}

// request is an operation as a client needs it.
type request struct {
	Name, Help string
	// Effect says what a client may do if it gets no reply: a read or an idempotent write can be sent
	// again, and so can one that creates a node, once the client has chosen its id. Any other write cannot.
	Effect         string
	Keys           []key
	Reply, NeedKey bool // it answers with a [service.Reply]; some key is required
}

type key struct {
	Name, Help, Python, TypeScript string
	Required                       bool
}

// idempotent lists the writes that record nothing more when they are sent twice.
var idempotent = []string{
	"run-finish", "step-start", "step-finish", "set-status", "link", "attach", "mark-stale", "tombstone", "commit", "sync",
}

func requests() (all []request) {
	stream := service.New(service.Config{Caller: service.Stream})
	for _, op := range service.Operations(service.Stream) {
		r := request{Name: op.Name(), Help: prose(op.Help), Effect: effectOf(op), Reply: op.Result == reflect.TypeFor[service.Reply]()}
		for _, f := range stream.Offered(op.About, op.Request) {
			ofScope := form.Find(op.Fields(), f.Key) < 0
			if ofScope && (f.Key == "at" && !op.Reads || f.Key == "actor" && op.Reads) {
				continue
			}
			types := shapes[f.Shape]
			r.Keys = append(r.Keys, key{f.Key, prose(f.Help), types[0], types[1], f.Required})
			r.NeedKey = r.NeedKey || f.Required
		}
		all = append(all, r)
	}
	return all
}

func effectOf(op *service.Operation) string {
	switch {
	case op.Reads:
		return "read"
	case op.Creates():
		return "create"
	case slices.Contains(idempotent, op.Name()):
		return "idempotent"
	}
	return "write"
}

var shapes = map[form.Shape][2]string{
	form.Text:    {"str", "string"},
	form.List:    {"Sequence[str]", "readonly string[]"},
	form.Integer: {"int", "number"},
	form.Number:  {"float", "number"},
	form.Boolean: {"bool", "boolean"},
	form.JSON:    {"object", "unknown"},
}

// prose makes a help text safe in a comment of either language.
var prose = strings.NewReplacer("<", "", ">", "", `"`, "'", `\`, "/", "*/", "* /", "\n", " ").Replace

var pythonKeywords = strings.Fields(`and as assert async await break class continue def del elif else except finally for
	from global if import in is lambda nonlocal not or pass raise return self try while with yield`)

func snake(name string) string {
	if slices.Contains(pythonKeywords, name) {
		return name + "_"
	}
	return strings.ReplaceAll(name, "-", "_")
}

func camel(name string) string { return name[:1] + pascal(name)[1:] }

func pascal(name string) (joined string) {
	for word := range strings.SplitSeq(name, "-") {
		joined += strings.ToUpper(word[:1]) + word[1:]
	}
	return joined
}
