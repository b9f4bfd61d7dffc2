// HotSpot describes its own structures in exported tables, for its debugging agent. This reads them
// from outside the process, so that no offset is assumed.
#pragma once

#include "base/cursor.h"
#include "store/tables.h"

enum { // the encodings that the tables do not describe are known for these
    OLDEST_JAVA = 17,
    NEWEST_JAVA = 25,
};

// ROW(member, is_required, names...). The first name that the tables have counts. A field gives its
// offset, or its address when it is static; a type its size; a constant its value; a flag, after a
// dash, its address.
// clang-format off
#define VM_ENTRIES(ROW) \
    ROW(version, true, "Abstract_VM_Version::_vm_major_version") \
    ROW(array_count, true, "GrowableArrayBase::_len") \
    ROW(array_items, true, "GrowableArray<int>::_data") \
    ROW(bytes_data, true, "Array<u1>::_data") \
    ROW(symbol_length, true, "Symbol::_length") \
    ROW(symbol_body, true, "Symbol::_body") \
    \
    ROW(code_heaps, true, "CodeCache::_heaps") \
    ROW(code_heap_memory, true, "CodeHeap::_memory") \
    ROW(code_heap_map, true, "CodeHeap::_segmap") \
    ROW(code_heap_shift, true, "CodeHeap::_log2_segment_size") \
    ROW(space_low, true, "VirtualSpace::_low") \
    ROW(space_high, true, "VirtualSpace::_high_boundary") \
    ROW(block_size, true, "HeapBlock") \
    ROW(block_used, true, "HeapBlock::Header::_used") \
    ROW(blob_name, true, "CodeBlob::_name") \
    ROW(blob_size, true, "CodeBlob::_size") \
    ROW(blob_frame_size, true, "CodeBlob::_frame_size") \
    ROW(blob_frame_complete, true, "CodeBlob::_frame_complete_offset") \
    ROW(blob_data, true, "CodeBlob::_data_offset") \
    ROW(blob_code, true, "CodeBlob::_code_offset", "CodeBlob::_code_begin") \
    ROW(blob_mutable_data, false, "CodeBlob::_mutable_data") \
    ROW(blob_relocation_size, false, "CodeBlob::_relocation_size") \
    ROW(nmethod_method, true, "nmethod::_method", "CompiledMethod::_method") \
    ROW(nmethod_id, true, "nmethod::_compile_id") \
    ROW(nmethod_stubs, true, "nmethod::_stub_offset") \
    ROW(nmethod_metadata, false, "nmethod::_metadata_offset") \
    ROW(nmethod_immutable_data, false, "nmethod::_immutable_data") \
    ROW(nmethod_places, true, "nmethod::_scopes_pcs_offset") \
    ROW(nmethod_places_end, true, "nmethod::_dependencies_offset", "nmethod::_scopes_data_offset") \
    ROW(nmethod_scopes, true, "nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin") \
    ROW(place_size, true, "PcDesc") \
    ROW(place_offset, true, "PcDesc::_pc_offset") \
    ROW(place_scope, true, "PcDesc::_scope_decode_offset") \
    ROW(call_stub_return, true, "StubRoutines::_call_stub_return_address") \
    \
    ROW(method_constant_part, true, "Method::_constMethod") \
    ROW(method_header_size, true, "ConstMethod") \
    ROW(method_pool, true, "ConstMethod::_constants") \
    ROW(method_words, true, "ConstMethod::_constMethod_size") \
    ROW(method_flags, true, "ConstMethod::_flags._flags", "ConstMethod::_flags") \
    ROW(method_has_lines, true, "ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table") \
    ROW(method_code_size, true, "ConstMethod::_code_size") \
    ROW(method_name, true, "ConstMethod::_name_index") \
    ROW(pool_size, true, "ConstantPool") \
    ROW(pool_class, true, "ConstantPool::_pool_holder") \
    ROW(pool_source, true, "ConstantPool::_source_file_name_index") \
    ROW(class_name, true, "Klass::_name") \
    ROW(class_super, true, "Klass::_super") \
    ROW(class_shape, true, "Klass::_layout_helper") \
    ROW(class_mirror, true, "Klass::_java_mirror") \
    ROW(class_pool, true, "InstanceKlass::_constants") \
    ROW(class_fields, true, "InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields") \
    ROW(class_field_count, false, "InstanceKlass::_java_fields_count") \
    ROW(field_is_initialized, false, "FieldInfo::FieldFlags::_ff_initialized") \
    ROW(field_is_generic, false, "FieldInfo::FieldFlags::_ff_generic") \
    ROW(field_is_contended, false, "FieldInfo::FieldFlags::_ff_contended") \
    ROW(mirror_class, true, "java_lang_Class::_klass_offset") \
    \
    ROW(heap, true, "Universe::_collectedHeap") \
    ROW(heap_range, true, "CollectedHeap::_reserved") \
    ROW(heap_collections, true, "CollectedHeap::_total_collections") \
    ROW(object_base, true, "CompressedOops::_base", "CompressedOops::_narrow_oop._base") \
    ROW(object_shift, true, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift") \
    ROW(class_base, true, "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base") \
    ROW(class_shift, true, "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift") \
    ROW(mark_class_shift, false, "markWord::klass_shift") \
    ROW(monitor_object, true, "ObjectMonitor::_object") \
    ROW(monitor_owner, true, "ObjectMonitor::_owner") \
    \
    ROW(narrow_objects, true, "-UseCompressedOops") \
    ROW(narrow_classes, true, "-UseCompressedClassPointers") \
    ROW(compact_headers, false, "-UseCompactObjectHeaders") \
    ROW(monitor_table, false, "-UseObjectMonitorTable") \
    ROW(uses_z, false, "-UseZGC") \
    ROW(uses_shenandoah, false, "-UseShenandoahGC") \
    ROW(has_all_places, false, "-DebugNonSafepoints")
// clang-format on

struct vm_layout { // NO_NUMBER for what this version lacks
#define VM_MEMBER(member, ...) uint64_t member;
    VM_ENTRIES(VM_MEMBER)
#undef VM_MEMBER
};

struct vm {
    void *context;
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    unsigned version; // 17 for Java 17
    struct vm_layout at;
};

typedef uint64_t vm_symbol_finder(void *context, const char *name); // 0 when there is none

// Set `context` and `read` first. False for a version or for tables that are not known.
bool vm_read_tables(struct vm *vm, vm_symbol_finder *find_symbol);

// An unsigned number of `size` bytes; 0 when it cannot be read.
uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size);
static inline uint64_t vm_word(const struct vm *vm, uint64_t address) {
    return vm_number(vm, address, sizeof(uint64_t));
}
bool vm_flag(const struct vm *vm, uint64_t flag);
// Reads up to `size` bytes, stopping before a page that cannot be read.
struct cursor vm_bytes(const struct vm *vm, uint64_t address, uint8_t *buffer, size_t size);
// The same for a C string, which is cut to fit.
const char *vm_string(const struct vm *vm, uint64_t address, char *buffer, size_t size);
// HotSpot's number of one to five bytes.
uint32_t vm_unpack(const struct vm *vm, struct cursor *bytes);

static inline uint64_t number_in(struct cursor bytes, uint64_t offset, size_t size) {
    cursor_take(&bytes, offset);
    return cursor_number(&bytes, size);
}
