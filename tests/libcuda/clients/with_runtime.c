#include <stdio.h>

int cudaMalloc(void** address, size_t bytes);

int main(void) {
  void* address = NULL;
  puts(cudaMalloc(&address, 4) == 0 ? "allocated" : "refused");
  return 0;
}
