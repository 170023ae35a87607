package service

import (
	"context"
	"fmt"
	"os"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type runDemo struct {
	Dir string `key:"dir" help:"the folder"`
}

func (runDemo) about() About {
	return About{Usage: "demo [DIR]", Help: "Record a small story, restore it elsewhere, and explain it", git: makesRepo}
}

func (r runDemo) do(ctx context.Context, _ *call) (shown demo.Result, err error) {
	if r.Dir == "" {
		if r.Dir, err = os.MkdirTemp("", "foldlog-demo-"); err != nil {
			return shown, err
		}
	}
	return demo.Run(ctx, r.Dir)
}

func (runDemo) print(out *screen.Screen, shown demo.Result) {
	out.Line("Recorded two runs in %s, one commit each.", shown.Recorded)
	out.Line("Restored the agent into %s, and asked it why the patch exists:", shown.Restored)
	out.Text(fmt.Sprintf("\n%s\n", shown.Lineage))
	out.Line("Ask more: foldlog -C %s lineage %s", shown.Restored, demo.RejectedPatch)
	out.Line("See it:   foldlog -C %s view --serve", shown.Restored)
}
