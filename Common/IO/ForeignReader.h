#pragma once

namespace warpix {

// The file that this thread has in one of ITK's readers, or null. The libraries behind those abort on some
// damaged files, and a program can then still name the cause.
inline thread_local const char* fileInForeignReader = nullptr;

}  // namespace warpix
