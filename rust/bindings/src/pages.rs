//! Asks Linux for huge pages for large buffers, as NumPy does for its arrays. Faulting in small
//! pages takes longer than most of our passes over a large image.

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// Passes a fresh block through, after advising on the whole huge pages inside it.
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        let skip = block.addr().wrapping_neg() % HUGE_PAGE;
        let length = (size - skip) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies in a block that we own, and this advice changes neither its
        // contents nor its mapping. If the kernel declines, nothing happens.
        unsafe { libc::madvise(block.wrapping_add(skip).cast(), length, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: each method returns what `System` returns for the same arguments.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller has made the promises that `System` needs.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`, and every block of ours came from `System`.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
