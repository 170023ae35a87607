package cli

import (
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progress draws a bar on a terminal, once a step has gone on long enough to be noticed.
type progress struct {
	mu    sync.Mutex
	step  string
	since time.Time
	bars  *mpb.Progress
	bar   *mpb.Bar
}

const noticeable = 300 * time.Millisecond

func (p *progress) update(step string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if step != p.step {
		p.clear()
		p.step, p.since = step, time.Now()
	}
	if p.bar == nil && time.Since(p.since) > noticeable && term.IsTerminal(int(os.Stderr.Fd())) {
		p.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		p.bar = p.bars.AddBar(0, mpb.PrependDecorators(decor.Name(step+" ")), mpb.AppendDecorators(decor.Percentage()))
	}
	if p.bar != nil {
		p.bar.SetTotal(total, false)
		p.bar.SetCurrent(done)
	}
	if done >= total {
		p.clear()
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
}

func (p *progress) clear() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bars.Wait()
	}
	p.step, p.bar = "", nil
}
