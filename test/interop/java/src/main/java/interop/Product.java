package interop;

import java.time.Instant;
import java.time.LocalDate;

public record Product(Long id, String name, LocalDate released, Instant updated) {}
