package main

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

var public = []string{"briefing", "conformance", "eventlog", "fold", "gitstore", "ledger", "lineage", "memory", "pgstore"}

func TestPromisedGoAPI(t *testing.T) {
	args := []string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, name := range public {
		args = append(args, module+name)
	}
	exports := goList(t, args...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[strings.TrimPrefix(path, module)])
	})
	var lines []string
	for _, name := range public {
		pkg, err := compiled.Import(module + name)
		require.NoError(t, err)
		for _, symbol := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(symbol); object.Exported() {
				for _, line := range describe(name+"."+symbol, object) {
					lines = append(lines, publicNames(pkg, line))
				}
			}
		}
	}
	for _, line := range lines {
		assert.NotRegexp(t, `github\.com/|modernc\.org/|internal/`, line, "it exposes a type that is not ours to promise")
	}
	agenttest.Promised(t, "go-api.txt", lines)
}

// publicNames respells each internal type in a line by the alias that the package exports for it, if there is one.
func publicNames(pkg *types.Package, line string) string {
	return regexp.MustCompile(pkg.Name()+`/internal/\w+\.\w+`).ReplaceAllStringFunc(line, func(internal string) string {
		folder, name, _ := strings.Cut(internal, ".")
		alias := pkg.Scope().Lookup(name)
		for _, imported := range pkg.Imports() {
			if imported.Path() == module+folder && alias != nil && types.Identical(alias.Type(), imported.Scope().Lookup(name).Type()) {
				return pkg.Name() + "." + name
			}
		}
		return internal
	})
}

func spell(t types.Type) string {
	// The names of parameters are no part of a promise.
	unnamed := regexp.MustCompile(`(\(|, )#?\w+ ([^,)])`)
	return unnamed.ReplaceAllString(types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }), "$1$2")
}

// describe gives one line for each thing about a name that a program can rely on.
func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		// An alias of an internal type is the only name that a program has for it, so all of it is promised here.
		if object.IsAlias() && !strings.Contains(spell(types.Unalias(object.Type())), "/internal/") {
			return []string{name + " = " + spell(types.Unalias(object.Type()))}
		}
		return describeType(name, types.Unalias(object.Type()))
	}
	return []string{name + " " + spell(object.Type())}
}

func describeType(name string, t types.Type) []string {
	var lines []string
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" struct")
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				line := name + "." + field.Name() + " " + spell(field.Type())
				if key, tagged := reflect.StructTag(underlying.Tag(i)).Lookup("json"); tagged {
					line += " json:" + key
				}
				lines = append(lines, line)
			}
		}
	default: // an interface is one line, since a new method breaks whoever implements it
		return append(methods(name, t), name+" "+spell(underlying))
	}
	return append(lines, methods(name, t)...)
}

func methods(name string, t types.Type) (lines []string) {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() && len(method.Index()) == 1 {
			lines = append(lines, name+"."+method.Obj().Name()+" "+spell(method.Type()))
		}
	}
	return lines
}

func TestEveryExportedNameHasACommentAndEveryPackageAnExample(t *testing.T) {
	for _, name := range public {
		paths, err := filepath.Glob(filepath.Join(agenttest.Root(), name, "*.go"))
		require.NoError(t, err)
		fset, files := token.NewFileSet(), []*ast.File{}
		for _, path := range paths {
			file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
			require.NoError(t, err)
			files = append(files, file)
		}
		assert.NotEmpty(t, doc.Examples(files...), "%s has no Example", name)
		pkg, err := doc.NewFromFiles(fset, files, module+name)
		require.NoError(t, err)
		assert.NotEmpty(t, pkg.Doc, name)
		values, funcs := append(pkg.Consts, pkg.Vars...), pkg.Funcs
		for _, typ := range pkg.Types {
			assert.NotEmpty(t, typ.Doc, "%s.%s", name, typ.Name)
			values, funcs = append(append(values, typ.Consts...), typ.Vars...), append(append(funcs, typ.Funcs...), typ.Methods...)
		}
		for _, value := range values {
			assert.NotEmpty(t, value.Doc, "%s.%s", name, value.Names)
		}
		for _, f := range funcs {
			assert.NotEmpty(t, f.Doc, "%s: %s %s", name, f.Recv, f.Name)
		}
	}
}
