package child

import (
	"slices"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

// A heap is all the memory of an engine, which keeps no state anywhere else. So a copy of its
// blocks, put back at the same addresses, undoes whatever a script has done since.
//
// QuickJS carves small objects out of blocks of 4 KiB, so few allocations come this far.
type heap struct {
	limit     js.Tsize_t
	exhausted func() // does not return, so the script never hears of it

	saved map[uintptr][]byte   // the blocks as they were at save, which are never given back
	fresh map[uintptr]struct{} // all others
}

func newHeap(limit int64, exhausted func()) *heap {
	return &heap{limit: js.Tsize_t(limit), exhausted: exhausted, fresh: map[uintptr]struct{}{}}
}

// newRuntime makes a runtime that lives in the heap.
func (h *heap) newRuntime(tls *libc.TLS) uintptr {
	const size = int(unsafe.Sizeof(js.TJSMallocFunctions{}))
	functions := tls.Alloc(size)
	defer tls.Free(size)
	*at[js.TJSMallocFunctions](functions) = js.TJSMallocFunctions{
		Fjs_malloc:             callback(h.malloc),
		Fjs_free:               callback(h.free),
		Fjs_realloc:            callback(h.realloc),
		Fjs_malloc_usable_size: callback(libc.Xmalloc_usable_size),
	}
	return js.XJS_NewRuntime2(tls, functions, 0)
}

// malloc counts a block in the runtime's own state, by which QuickJS decides when to collect cycles.
func (h *heap) malloc(tls *libc.TLS, state uintptr, size js.Tsize_t) uintptr {
	used := at[js.TJSMallocState](state)
	h.admit(used.Fmalloc_size, size)
	return h.add(tls, used, libc.Xmalloc(tls, size))
}

func (h *heap) free(tls *libc.TLS, state, block uintptr) {
	if block != 0 && h.remove(tls, at[js.TJSMallocState](state), block) {
		libc.Xfree(tls, block)
	}
}

func (h *heap) realloc(tls *libc.TLS, state, block uintptr, size js.Tsize_t) uintptr {
	if size == 0 {
		h.free(tls, state, block)
		return 0
	}
	if block == 0 {
		return h.malloc(tls, state, size)
	}
	used := at[js.TJSMallocState](state)
	if h.remove(tls, used, block) {
		h.admit(used.Fmalloc_size, size)
		return h.add(tls, used, libc.Xrealloc(tls, block, size))
	}
	moved := h.malloc(tls, state, size)
	copy(bytesAt(moved, int(size)), bytesAt(block, len(h.saved[block])))
	return moved
}

func (h *heap) admit(used, more js.Tsize_t) {
	if more > h.limit || used+more > h.limit {
		h.exhausted()
	}
}

func (h *heap) add(tls *libc.TLS, used *js.TJSMallocState, block uintptr) uintptr {
	if block == 0 {
		h.exhausted()
	}
	h.fresh[block] = struct{}{}
	used.Fmalloc_size += libc.Xmalloc_usable_size(tls, block)
	return block
}

// remove stops counting a block, and reports whether it may be given back.
func (h *heap) remove(tls *libc.TLS, used *js.TJSMallocState, block uintptr) bool {
	used.Fmalloc_size -= libc.Xmalloc_usable_size(tls, block)
	_, isFresh := h.fresh[block]
	delete(h.fresh, block)
	return isFresh
}

// save copies the heap. It may be called once, while no script is running.
func (h *heap) save(tls *libc.TLS) {
	h.saved = make(map[uintptr][]byte, len(h.fresh))
	for block := range h.fresh {
		h.saved[block] = slices.Clone(bytesAt(block, int(libc.Xmalloc_usable_size(tls, block))))
	}
	clear(h.fresh)
}

// restore puts the heap back as it was saved.
func (h *heap) restore(tls *libc.TLS) {
	for block := range h.fresh {
		libc.Xfree(tls, block)
	}
	clear(h.fresh)
	for block, content := range h.saved {
		copy(bytesAt(block, len(content)), content)
	}
}
